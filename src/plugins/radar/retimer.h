// `frame` times its frames by the graph's rate. A plugin that is told their true `sample_hz` corrects that.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>
#include <string.h>

typedef struct wj_retimer {
    double factor;
    wj_stamp *stamps; // for a batch; NULL if the times are right as they are
} wj_retimer;

// [configure] Call it once the output has its `max_batch`.
static inline wj_status wj_retimer_init(wj_node *node, const wj_value *sample_hz, wj_retimer *self)
{
    const wj_axis *time = &node->in_shape->axes[node->in_shape->rank - 1];
    if (!sample_hz->given || strcmp(time->unit, "s") != 0 || fabs(time->step * node->rate_hz - 1) > 1e-9)
        return WJ_OK;
    self->factor = node->rate_hz / wj_number(sample_hz);
    self->stamps =
        (wj_stamp *)wj_allocate(node, WJ_MEMORY_HOST, node->out_shape->max_batch, sizeof(wj_stamp));
    node->out_shape->interval_s *= self->factor;
    return node->error->status;
}

// [frame] The stamps for what is made of a batch.
static inline const wj_stamp *wj_retime(const wj_retimer *self, const wj_batch *batch)
{
    if (!self->stamps)
        return batch->stamps;
    for (size_t i = 0; i < batch->count; i++) {
        self->stamps[i] = batch->stamps[i];
        self->stamps[i].time_s *= self->factor;
    }
    return self->stamps;
}
