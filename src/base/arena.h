// Many small allocations that are freed together.
#pragma once

#include <stddef.h>

typedef struct wj_arena {
    struct wj_arena_block *blocks;
} wj_arena;

// These give zeroed memory, or NULL when there is none.
void *wj_arena_allocate(wj_arena *arena, size_t count, size_t size);
char *wj_arena_print(wj_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

void wj_arena_free(wj_arena *arena);
// Frees a tree of tsearch whose entries lie in an arena. NULL is harmless.
void wj_arena_tree_free(void *tree);
