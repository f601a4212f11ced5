// Samples as a file or a front end stores them, and how both back ends turn them into floats.
#pragma once

#include "formats/scalar.h"

#include <warpjack/plugin.h>

// The order of the stored numbers.
typedef enum wj_layout {
    WJ_LAYOUT_INTERLEAVED, // the frame's own, with each I before its Q
    WJ_LAYOUT_DCA1000,     // two samples at a time, as I0 I1 Q0 Q1
    WJ_LAYOUT_DCA1000_4,   // for each sample, the I of four channels and then their Q
    WJ_LAYOUT_BY_SAMPLE,   // for each sample, all channels
} wj_layout;

typedef struct wj_samples {
    wj_scalar part; // a real sample, or half a complex one
    bool is_complex, swaps_iq;
    wj_layout layout;
    size_t channels, length; // for the last two layouts: the frame's last two axes, as [channel][sample]
    double offset;           // that each stored number has
} wj_samples;

static inline size_t wj_samples_bytes(const wj_samples *samples, size_t count)
{
    return count * samples->part.bytes * (samples->is_complex ? 2 : 1);
}

static inline bool wj_samples_are_in_order(const wj_samples *samples)
{
    return samples->layout == WJ_LAYOUT_INTERLEAVED && !samples->swaps_iq;
}

// Whether the stored bytes are a frame as they are.
static inline bool wj_samples_are_floats(const wj_samples *samples)
{
    const wj_scalar part = samples->part;
    return wj_samples_are_in_order(samples) && samples->offset == 0 && part.kind == 'f' &&
           part.bytes == sizeof(float) && !part.swapped;
}

// Which of the stored numbers becomes float `i` of a run of frames.
WJ_INLINE size_t wj_samples_place(const wj_samples *samples, size_t i)
{
    i ^= (size_t)samples->swaps_iq;
    if (samples->layout == WJ_LAYOUT_INTERLEAVED)
        return i;
    if (samples->layout == WJ_LAYOUT_DCA1000)
        return i / 4 * 4 + i % 2 * 2 + i / 2 % 2;
    const size_t parts = samples->is_complex ? 2 : 1, part = i % parts, channels = samples->channels;
    const size_t row = i / parts / samples->length, sample = i / parts % samples->length;
    const size_t first = (row / channels * samples->length + sample) * channels * parts;
    return first + (samples->layout == WJ_LAYOUT_DCA1000_4 ? part * channels + row % channels
                                                           : row % channels * parts + part);
}

WJ_INLINE float wj_samples_decode(const wj_samples *samples, const unsigned char *stored, size_t i)
{
    const unsigned char *number = stored + wj_samples_place(samples, i) * samples->part.bytes;
    return (float)(wj_scalar_decode(samples->part, number) - samples->offset);
}

// Turns stored samples into `count` floats. Both lie in the node's local memory.
typedef wj_status wj_sample_decoder(wj_node *node, const wj_samples *samples, const void *stored, float *out,
                                    size_t count);

#ifndef __cplusplus
wj_sample_decoder wj_samples_decode_on_cpu;
#endif
