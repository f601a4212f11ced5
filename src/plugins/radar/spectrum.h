// What the two halves of `spectrum` share. Each row of a frame is weighted, padded and transformed.
#pragma once

#include "plugins/radar/retimer.h"

// The node's `setup`.
typedef struct wj_spectrum_plan {
    uint32_t samples, fft_size, bins; // of a row
    bool is_complex;                  // the input
    size_t rows;                      // in a frame
    float *weights;                   // host memory
    wj_retimer retimer;
} wj_spectrum_plan;

// Point `i` of a padded row. Real rows are made complex, since real transforms do not come in every size.
WJ_INLINE wj_complex wj_spectrum_point(wj_spectrum_plan plan, const float *weights, const float *in,
                                       size_t row, uint32_t i)
{
    wj_complex point = {0, 0};
    if (i < plan.samples) {
        const size_t at = row * plan.samples + i;
        point.re = weights[i] * in[plan.is_complex ? 2 * at : at];
        point.im = plan.is_complex ? weights[i] * in[2 * at + 1] : 0;
    }
    return point;
}

// A complex signal has negative frequencies, which come first.
WJ_INLINE uint32_t wj_spectrum_source_bin(wj_spectrum_plan plan, uint32_t bin)
{
    const uint32_t zero = plan.is_complex ? plan.bins / 2 : 0;
    return bin < zero ? bin + plan.fft_size - zero : bin - zero;
}

static inline wj_status wj_spectrum_emit(wj_node *node, const wj_batch *batch, const wj_complex *spectra)
{
    wj_axis axes[WJ_MAX_AXES];
    const uint32_t last = node->out_shape->rank - 1;
    for (uint32_t i = 0; i <= last; i++)
        axes[i] = i < last ? batch->axes[i] : node->out_shape->axes[i];
    const wj_retimer *retimer = &((const wj_spectrum_plan *)node->setup)->retimer;
    const wj_batch out = {batch->count, spectra, wj_retime(retimer, batch), batch->details, axes};
    return node->host->emit(node, &out);
}
