// What the two halves of `delay` share.
#pragma once

#include "dsp/delay_lines.h"

typedef struct wj_delay_setup {
    double max_ms;
    double asked_ms; // the longest delay that `derive` saw last, for a successor
    double *held_ms; // [channels], for `held_values`
    int64_t made_ns;
    uint32_t max_frames;
    wj_farrow farrow;
    wj_delay_lines lines;
} wj_delay_setup;

static inline wj_status wj_delay_create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_delay_setup *setup = (wj_delay_setup *)node->setup;
    wj_farrow *farrow = (wj_farrow *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, sizeof *farrow);
    setup->lines.farrow = farrow;
    WJ_TRY(wj_delay_lines_create(node, setup->max_frames, &setup->lines));
    return node->host->upload(node, farrow, &setup->farrow, sizeof *farrow);
}
