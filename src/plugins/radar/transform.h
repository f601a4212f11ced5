// What the plugins that transform the last axis of a frame ask of their input, and of their key `fft`.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_MAX_TRANSFORM = 1 << 26 };

#define WJ_FFT_KEY                                                                                           \
    {                                                                                                        \
        "fft", WJ_INTEGER, WJ_OPTIONAL, NULL, 2, WJ_MAX_TRANSFORM,                                           \
            .help = "the transform's size; the next power of two if left out"                                \
    }

// [configure] The length of that axis, or 0 and an error.
static inline size_t wj_count_samples(wj_node *node)
{
    const wj_shape *in = node->in_shape;
    const size_t samples = in->rank ? in->axes[in->rank - 1].count : 0;
    if (in->element != WJ_INT64 && !in->columns && samples >= 2 && samples <= WJ_MAX_TRANSFORM)
        return samples;
    (void)wj_fail(node->error, WJ_BAD_INPUT, "it takes real or complex frames of 2 to %d samples",
                  WJ_MAX_TRANSFORM);
    return 0;
}
