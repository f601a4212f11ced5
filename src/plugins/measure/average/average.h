// The frame thread's side of `average`, for both halves.
#pragma once

#include "plugins/measure/average/averager.h"

#ifdef __cplusplus
extern "C" {
#endif

// The rows of the parameter table.
enum { WJ_AVERAGE_FRAMES, WJ_AVERAGE_POWER, WJ_AVERAGE_EMIT_EVERY, WJ_AVERAGE_RESET, WJ_AVERAGE_SAVE };

// The node's `setup`.
typedef struct wj_average_setup {
    wj_average_plan plan;
    uint64_t emit_every; // 0 for only at the end
} wj_average_setup;

// What `emit_every` comes to, beside a key that gives the mean's depth.
static inline uint64_t wj_average_pace(const wj_value *depth, const wj_value *emit_every)
{
    return emit_every->given ? wj_count(emit_every) : wj_count(depth) != WJ_AVERAGE_ALL;
}

wj_status wj_average_create(wj_node *node, wj_average_runner *runner);
wj_status wj_average_consume(wj_node *node, const wj_batch *batch);
wj_status wj_average_flush(wj_node *node);
wj_status wj_average_receive(wj_node *node, size_t row, const double *numbers);

#ifdef __cplusplus
}
#endif
