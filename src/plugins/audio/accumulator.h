// What the two halves of `accumulator` share.
#pragma once

#include <warpjack/plugin.h>

// The coefficients are one of these for each lane.
typedef struct wj_accumulator_rule {
    float start, increment, limit, wrap;
} wj_accumulator_rule;

typedef struct wj_accumulator_lane {
    float value;
    uint32_t started;
} wj_accumulator_lane;

WJ_INLINE float wj_accumulator_step(wj_accumulator_lane *lane, wj_accumulator_rule rule)
{
    const float sum = (lane->started ? lane->value : rule.start) + rule.increment;
    lane->value = sum >= rule.limit ? sum - rule.wrap : sum;
    lane->started = 1;
    return lane->value;
}

static inline wj_status wj_accumulator_create(wj_node *node, const wj_value *values)
{
    (void)values;
    node->state = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(wj_accumulator_lane));
    return node->error->status;
}
