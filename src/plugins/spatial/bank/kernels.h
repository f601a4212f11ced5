// The inner loops of a bank on the CPU.
#pragma once

#include "plugins/audio/convolve/products.h"
#include "plugins/spatial/bank/setup.h"

// One pass of a voice over a level, for one or two outputs.
typedef struct wj_bank_pass {
    wj_level sizes;
    wj_bank_time time;
    const wj_tile *spectra;    // [tile][place] of the input
    const wj_tile *filters[2]; // [tile][partition]; the second may be NULL
    wj_tile *sums;             // [2][tile]
} wj_bank_pass;

typedef void wj_bank_multiplier(const wj_bank_pass *pass);
WJ_DECLARE_KERNEL(wj_bank_multiplier, wj_bank_multiply);

// Makes the `shape->taps` taps of one output. `padded` has room for wj_blend_room floats, and `taps` too.
typedef void wj_bank_blender(const wj_bank_shape *shape, wj_blend_source source, const wj_set_choice *choice,
                             size_t output, float *padded, float *taps);
WJ_DECLARE_KERNEL(wj_bank_blender, wj_bank_blend);

enum { WJ_BLEND_RUN = 32 }; // taps that are made at a time

static inline size_t wj_blend_room(const wj_bank_shape *shape)
{
    return (size_t)shape->taps + WJ_BLEND_RUN + WJ_SHIFT_TAPS;
}
