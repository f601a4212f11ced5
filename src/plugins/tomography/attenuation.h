// What the two halves of `attenuation` share. A half only visits the pixels.
#pragma once

#include <warpjack/plugin.h>

#include <float.h>
#include <math.h>
#include <stddef.h>

typedef struct wj_calibration {
    float dark;
    float span; // flat - dark; NaN for a dead pixel
} wj_calibration;

// What a half computes with. The pointers are to local memory.
typedef struct wj_panel {
    size_t columns, rows, pixels; // a frame may hold several views of so many rows
    wj_calibration *calibration;
    float *out;
    unsigned long long *filled; // pixels so far
} wj_panel;

// The node's `setup`.
typedef struct wj_attenuation {
    wj_panel detector;
    wj_calibration *calibration; // host memory, until `create`
    size_t dead_pixels;
    size_t readout; // its row
    unsigned long long filled;
    bool has_warned;
} wj_attenuation;

WJ_INLINE float wj_transmission(const float *counts, const wj_calibration *calibration, size_t column)
{
    return (counts[column] - calibration[column].dark) / calibration[column].span;
}

WJ_INLINE bool wj_is_usable(float transmission)
{
    return transmission >= FLT_MIN && transmission <= FLT_MAX;
}

enum { WJ_MOST_ROWS_BRIDGED = 64 }; // more than the gap between two modules of a tiled detector

// How many rows away the nearest good pixel lies, up to `most` in steps of `stride`; 0 if there is none.
WJ_INLINE size_t wj_find_good_row(const float *counts, const wj_calibration *calibration, ptrdiff_t stride,
                                  size_t most, float *path)
{
    for (size_t away = 1; away <= most && away <= WJ_MOST_ROWS_BRIDGED; away++) {
        const float found = wj_transmission(counts += stride, calibration += stride, 0);
        if (wj_is_usable(found)) {
            *path = -logf(found);
            return away;
        }
    }
    return 0;
}

// For a pixel whose whole row is blank: the straight line along its column.
WJ_INLINE float wj_bridge_rows(const wj_panel *detector, const float *counts,
                               const wj_calibration *calibration, size_t row)
{
    const ptrdiff_t stride = (ptrdiff_t)detector->columns;
    float low = 0, high = 0;
    const size_t below = wj_find_good_row(counts, calibration, -stride, row, &low),
                 above = wj_find_good_row(counts, calibration, stride, detector->rows - 1 - row, &high);
    return below && above ? low + (high - low) * (float)below / (float)(below + above) : low + high;
}

// Does the work of one pixel in the row that starts at `first` in a batch, and returns how many it filled.
// The first pixel of a gap fills all of it, so a blank row takes linear time. Nothing reads `out`, so pixels
// may go in any order.
WJ_INLINE size_t wj_attenuate(const wj_panel *detector, const float *counts,
                              const wj_calibration *calibration, size_t first, size_t column)
{
    const size_t columns = detector->columns;
    float *out = detector->out + first;
    const float own = wj_transmission(counts, calibration, column);
    if (wj_is_usable(own)) {
        out[column] = -logf(own);
        return 0;
    }
    const float before = column > 0 ? wj_transmission(counts, calibration, column - 1) : 1;
    if (!wj_is_usable(before))
        return 0;
    size_t end = column + 1;
    while (end < columns && !wj_is_usable(wj_transmission(counts, calibration, end)))
        end++;
    if (end - column == columns) {
        for (size_t i = 0; i < columns; i++)
            out[i] = wj_bridge_rows(detector, counts + i, calibration + i, first / columns % detector->rows);
        return columns;
    }
    const float right = -logf(end < columns ? wj_transmission(counts, calibration, end) : before);
    const float left = column > 0 ? -logf(before) : right;
    const float slope = (right - left) / (float)(end - column + 1);
    for (size_t i = column; i < end; i++)
        out[i] = left + slope * (float)(i - column + 1);
    return end - column;
}

static inline wj_status wj_attenuation_create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_attenuation *self = (wj_attenuation *)node->setup;
    wj_panel *detector = &self->detector;
    const size_t bytes = detector->pixels * sizeof *self->calibration;
    detector->calibration = (wj_calibration *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, bytes);
    detector->out = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, node->out_shape->max_batch,
                                         wj_shape_bytes(node->out_shape));
    detector->filled = (unsigned long long *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, sizeof *detector->filled);
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, detector->calibration, self->calibration, bytes));
    node->host->release(node, self->calibration);
    return WJ_OK;
}

// Also the half's `flush`.
static inline wj_status wj_attenuation_warn(wj_node *node)
{
    wj_attenuation *self = (wj_attenuation *)node->setup;
    if (self->filled > 0 && !self->has_warned)
        node->host->warn(
            node,
            "pixels filled from their neighbours%s: %llu (at or below dark, not finite, or dead); "
            "dead pixels in each frame: %zu",
            node->offline ? "" : " so far", self->filled, self->dead_pixels);
    self->has_warned |= self->filled > 0;
    return WJ_OK;
}

// A render waits for the total before it warns. A live input may never end.
static inline wj_status wj_attenuation_emit(wj_node *node, const wj_batch *batch)
{
    wj_attenuation *self = (wj_attenuation *)node->setup;
    WJ_TRY(node->host->download(node, &self->filled, self->detector.filled, sizeof self->filled));
    wj_publish(node->host->readout(node, self->readout), (double)self->filled);
    if (!node->offline)
        WJ_TRY(wj_attenuation_warn(node));
    wj_batch paths = *batch;
    paths.data = self->detector.out;
    return node->host->emit(node, &paths);
}
