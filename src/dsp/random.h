// Random numbers that any thread, on either back end, can compute from their position.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

// The finaliser of SplitMix64.
WJ_INLINE uint64_t wj_scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

// Uniform, from -1 up to 1.
WJ_INLINE float wj_random(uint64_t seed, uint64_t position)
{
    const uint64_t bits = wj_scramble(wj_scramble(seed) + (position + 1) * 0x9e3779b97f4a7c15U);
    return (float)(uint32_t)(bits >> 40) * 0x1p-23F - 1;
}

// The radius of Box and Muller's transform: times the cosine of a uniform angle, it is normally distributed.
WJ_INLINE float wj_rayleigh(uint64_t seed, uint64_t position)
{
    const float uniform = 0.5F - 0.5F * wj_random(seed, position); // never 0
    return sqrtf(-2 * logf(uniform));
}
