// What the plugins that transform the last axis of a frame ask of their input, and of their key `fft`.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_MAX_TRANSFORM = 1 << 26 };

#define WJ_FFT_KEY                                                                                           \
    {                                                                                                        \
        "fft", WJ_INTEGER, WJ_OPTIONAL, NULL, 2, WJ_MAX_TRANSFORM,                                           \
            .help = "the transform's size; the next power of two if left out"                                \
    }

// [configure] Gives the length of that axis.
static inline wj_status wj_count_samples(wj_node *node, size_t *samples)
{
    const wj_shape *in = node->in_shape;
    *samples = in->rank ? in->axes[in->rank - 1].count : 0;
    if (in->element == WJ_INT64 || in->columns || *samples < 2 || *samples > WJ_MAX_TRANSFORM)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes real or complex frames of 2 to %d samples",
                       WJ_MAX_TRANSFORM);
    return WJ_OK;
}
