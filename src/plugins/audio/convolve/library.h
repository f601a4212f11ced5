// Finds the files that `ir` names, and reads each once.
#pragma once

#include "base/arena.h"
#include "plugins/audio/convolve/responses.h"

typedef struct wj_library {
    wj_node *node;
    wj_headerless headerless;
    const char *in_field; // what a pattern calls the input: "in", or a bank's "set"
    wj_arena arena;
    void *responses; // a search tree, by path
} wj_library;

// Whether the path of an item of `ir` is a pattern with the field `name`, such as "out".
bool wj_path_has_field(const wj_value *item, const char *name);
// The response that an item of `ir` names for a route. Channels count from 0.
wj_status wj_library_open(wj_library *library, const wj_value *item, uint32_t in, uint32_t out,
                          const wj_response **response);
// Whether a pattern has a file with that number for its input.
bool wj_library_has_file(const wj_library *library, const wj_value *item, uint32_t number);
// The item of `ir` whose file for that route is nearest to the graph's rate.
wj_status wj_library_choose(wj_library *library, const wj_value *ir, uint32_t in, uint32_t out,
                            const wj_value **item);
void wj_library_close(wj_library *library);
