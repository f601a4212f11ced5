// Makes a response between those of neighbouring directions. Each is first moved in time so that all arrive
// together, at the mean of their arrivals, since a plain sum of them would be a comb filter.
#pragma once

#include "plugins/spatial/bank/voices.h"

#include <math.h>

// A fraction of a frame takes a windowed sinc, which reaches this far to either side.
enum { WJ_SHIFT_REACH = 16, WJ_SHIFT_TAPS = 2 * WJ_SHIFT_REACH };

typedef struct wj_blend_source {
    float *taps;     // [set][output][length]
    float *arrivals; // [set][output], in frames
    uint32_t length;
} wj_blend_source;

// Tap n of the moved response is the sum over j of wj_shift_tap(j) times tap n + lead + j of the stored one.
typedef struct wj_shift {
    int32_t lead;
    float fraction;
} wj_shift;

// For set number `k` of the choice.
WJ_INLINE wj_shift wj_blend_shift(wj_blend_source source, const wj_set_choice *choice, size_t outputs,
                                  size_t output, size_t k)
{
    const float own = source.arrivals[choice->sets[k] * outputs + output];
    float early = 0;
    for (size_t other = 0; other < WJ_BLENDED_SETS; other++)
        early += choice->weights[other] * (own - source.arrivals[choice->sets[other] * outputs + output]);
    const wj_shift shift = {(int32_t)floorf(early) - (WJ_SHIFT_REACH - 1), early - floorf(early)};
    return shift;
}

// Under a Blackman window.
WJ_INLINE float wj_shift_tap(wj_shift shift, uint32_t j)
{
    const float pi = 3.14159265F, t = (float)((int32_t)j - (WJ_SHIFT_REACH - 1)) - shift.fraction;
    if (shift.fraction == 0 || t == 0)
        return t == 0 ? 1.0F : 0.0F;
    const float wave = cosf(pi * t / (float)WJ_SHIFT_REACH);
    return sinf(pi * t) / (pi * t) * (0.34F + wave * (0.5F + 0.16F * wave));
}
