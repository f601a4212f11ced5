// How fast the frames that a node takes were sampled, along their last axis.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>
#include <string.h>

// From their time axis, or else from what was saved with their file. 0 if neither tells.
static inline double wj_known_sample_rate(const wj_shape *shape)
{
    if (shape->rank == 0)
        return 0;
    const wj_axis *last = &shape->axes[shape->rank - 1];
    if (strcmp(last->unit, "s") == 0 && last->step > 0)
        return 1 / last->step;
    return strcmp(last->name, "column") == 0 ? shape->recorded_hz : 0; // as `read` gave it
}

// [configure] An array that tells nothing is at the graph's rate, as it is for `-i`. A radio or a dataset has
// a clock of its own.
static inline wj_status wj_find_sample_rate(wj_node *node, double *hz)
{
    const wj_shape *in = node->in_shape;
    const wj_axis *time = &in->axes[in->rank - 1];
    const bool is_timed = strcmp(time->unit, "s") == 0 && time->step > 0;
    *hz = is_timed ? 1 / time->step : in->recorded_hz;
    if (!is_timed && *hz > 0 && fabs(*hz - node->rate_hz) > 0.5)
        node->host->inform(node, "the frames were saved as sampled at %g Hz", *hz);
    if (*hz > 0)
        return WJ_OK;
    if (in->has_own_clock)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "the frames do not say how fast they were sampled; give their source a 'sample_hz'");
    *hz = node->rate_hz;
    node->host->warn(
        node,
        "the frames do not say how fast they were sampled, so they are taken at %g Hz; give their "
        "source a 'sample_hz'",
        *hz);
    return WJ_OK;
}
