#include "base/arena.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct wj_arena_block {
    struct wj_arena_block *next;
    max_align_t data[];
};

void *wj_arena_allocate(wj_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, sizeof(struct wj_arena_block), &bytes))
        return NULL;
    struct wj_arena_block *block = calloc(1, bytes);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

char *wj_arena_print(wj_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *text = length < 0 ? NULL : wj_arena_allocate(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void wj_arena_free(wj_arena *arena)
{
    while (arena->blocks) {
        struct wj_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

static void leave_to_arena(void *entry)
{
    (void)entry;
}

void wj_arena_tree_free(void *tree)
{
    tdestroy(tree, leave_to_arena);
}
