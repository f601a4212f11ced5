// What the two halves of `range` share. Each row of a frame is weighted, padded, transformed and shifted.
#pragma once

#include <warpjack/plugin.h>

// The node's `setup`.
typedef struct wj_range_plan {
    uint32_t samples, fft_size, bins; // of a row: in, transformed, and kept
    uint32_t first_bin;               // of the transform: the one that comes out first
    bool is_complex;                  // the input
    size_t rows;                      // in a frame
    float *weights;                   // host memory
} wj_range_plan;

WJ_INLINE wj_complex wj_range_point(wj_range_plan plan, const float *weights, const float *in, size_t row,
                                    uint32_t i)
{
    wj_complex point = {0, 0};
    if (i < plan.samples) {
        const size_t at = row * plan.samples + i;
        point.re = weights[i] * in[plan.is_complex ? 2 * at : at];
        point.im = plan.is_complex ? weights[i] * in[2 * at + 1] : 0;
    }
    return point;
}

WJ_INLINE uint32_t wj_range_source_bin(wj_range_plan plan, uint32_t bin)
{
    const uint32_t shifted = plan.first_bin + bin;
    return shifted < plan.fft_size ? shifted : shifted - plan.fft_size;
}
