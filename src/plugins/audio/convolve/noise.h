// Filters of white noise that fall by 60 dB over their length.
#pragma once

#include "dsp/random.h"

#include <math.h>

typedef struct wj_noise {
    uint64_t seed;
    float level, decay;
} wj_noise;

// The level makes the sum of `inputs` uncorrelated inputs, each through its own filter, about as loud as one
// of them.
static inline wj_noise wj_noise_make(uint64_t seed, uint32_t taps, uint32_t inputs)
{
    const double decay = log(1000) / taps;
    const wj_noise noise = {seed, (float)sqrt(-3 * expm1(-2 * decay) / inputs), (float)decay};
    return noise;
}

WJ_INLINE float wj_noise_envelope(wj_noise noise, uint32_t tap)
{
    return noise.level * expf(-noise.decay * (float)tap);
}

WJ_INLINE float wj_noise_draw(wj_noise noise, uint32_t filter, uint32_t tap)
{
    return wj_random(noise.seed, (uint64_t)filter << 32 | tap);
}

WJ_INLINE float wj_noise_tap(wj_noise noise, uint32_t filter, uint32_t tap)
{
    return wj_noise_envelope(noise, tap) * wj_noise_draw(noise, filter, tap);
}
