// Filling the pixels of a view that are NaN or infinite, which a filter would spread along their row and
// backprojection over the volume. For both halves of `tomo` and of `ramp_filter`.
#pragma once

#include <warpjack/plugin.h>

#include <float.h>
#include <math.h>

typedef struct wj_gaps {
    uint32_t columns;
    size_t rows;                // of a view
    unsigned long long *filled; // local: pixels so far
    size_t readout;             // its row of the table
    bool has_warned;
} wj_gaps;

WJ_INLINE bool wj_is_gap(float value)
{
    return !(fabsf(value) <= FLT_MAX);
}

// The mean of the good pixels above and below, for a row that has none of its own.
WJ_INLINE float wj_fill_across_rows(const wj_gaps *gaps, const float *pixel, size_t row)
{
    const float below = row > 0 ? *(pixel - gaps->columns) : NAN;
    const float above = row + 1 < gaps->rows ? pixel[gaps->columns] : NAN;
    if (wj_is_gap(below))
        return wj_is_gap(above) ? 0 : above;
    return wj_is_gap(above) ? below : 0.5F * below + 0.5F * above;
}

// For a pixel of the row `in` that is a gap. The first one of a gap fills all of it with a straight line, and
// returns its length. Nothing reads `out`, so pixels may go in any order. `row` counts through a batch of
// views.
WJ_INLINE uint32_t wj_fill_gap(const wj_gaps *gaps, const float *in, size_t row, uint32_t column, float *out)
{
    if (column > 0 && wj_is_gap(in[column - 1]))
        return 0;
    uint32_t end = column + 1;
    while (end < gaps->columns && wj_is_gap(in[end]))
        end++;
    const uint32_t length = end - column;
    if (length == gaps->columns) {
        for (uint32_t i = 0; i < length; i++)
            out[i] = wj_fill_across_rows(gaps, in + i, row % gaps->rows);
        return length;
    }
    const float left = in[column > 0 ? column - 1 : end], right = end < gaps->columns ? in[end] : left;
    for (uint32_t i = 0; i < length; i++)
        out[column + i] = left + (right - left) * (float)(i + 1) / (float)(length + 1);
    return length;
}

// [create] For the node's input.
static inline wj_status wj_gaps_create(wj_node *node, size_t readout, wj_gaps *gaps)
{
    const wj_shape *in = node->in_shape;
    gaps->columns = (uint32_t)in->axes[in->rank - 1].count;
    gaps->rows = in->rank > 1 ? in->axes[in->rank - 2].count : 1;
    gaps->filled = (unsigned long long *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, sizeof *gaps->filled);
    gaps->readout = readout;
    return node->error->status;
}

// [frame] Publishes the count, and warns the first time that there is one. It waits for the device.
static inline wj_status wj_gaps_report(wj_node *node, wj_gaps *gaps)
{
    unsigned long long filled = 0;
    WJ_TRY(node->host->download(node, &filled, gaps->filled, sizeof filled));
    wj_publish(node->host->readout(node, gaps->readout), (double)filled);
    if (filled > 0 && !gaps->has_warned)
        node->host->warn(node, "pixels filled from their neighbours%s: %llu (NaN or infinite)",
                         node->offline ? "" : " so far", filled);
    gaps->has_warned |= filled > 0;
    return WJ_OK;
}
