// Finds the files that `ir` names, and reads each once.
#pragma once

#include "base/arena.h"
#include "plugins/audio/convolve/responses.h"

typedef struct wj_library {
    wj_node *node;
    wj_headerless headerless;
    wj_arena arena;
    void *responses; // a search tree, by path
} wj_library;

// Whether the path of an item of `ir` is a pattern with the field `name`: "in", "out" or "rate".
bool wj_path_has_field(const wj_value *item, const char *name);
// The response that an item of `ir` names for a route. Channels count from 0.
wj_status wj_library_open(wj_library *library, const wj_value *item, uint32_t in, uint32_t out,
                          const wj_response **response);
// The item of `ir` whose file for that route is nearest to the graph's rate.
wj_status wj_library_choose(wj_library *library, const wj_value *ir, uint32_t in, uint32_t out,
                            const wj_value **item);
void wj_library_close(wj_library *library);
