// A level that glides to each new target in a straight line, the same whatever the period.
#pragma once

#include <warpjack/plugin.h>

// All zeros is a ramp that starts at its first target.
typedef struct wj_ramp {
    float from, to;
    uint32_t left; // frames until it arrives
    uint32_t started;
} wj_ramp;

// Long enough that a full swing makes no click, and short enough to feel immediate.
static inline uint32_t wj_ramp_frames(double rate_hz)
{
    return (uint32_t)(0.02 * rate_hz) + 1;
}

// The level `ahead` frames from now, on a ramp that takes `length` frames.
WJ_INLINE float wj_ramp_level(wj_ramp ramp, uint32_t length, uint32_t ahead)
{
    if (ahead >= ramp.left)
        return ramp.to;
    return ramp.to + (ramp.from - ramp.to) * ((float)(ramp.left - ahead) / (float)length);
}

WJ_INLINE wj_ramp wj_ramp_aim(wj_ramp ramp, uint32_t length, float target)
{
    if (ramp.started && target != ramp.to) {
        ramp.from = wj_ramp_level(ramp, length, 0);
        ramp.left = length;
    }
    ramp.to = target;
    ramp.started = 1;
    return ramp;
}

WJ_INLINE wj_ramp wj_ramp_advance(wj_ramp ramp, uint32_t frames)
{
    ramp.left = ramp.left > frames ? ramp.left - frames : 0;
    return ramp;
}

// Scales one period of a channel on the CPU. `in` may be `out`.
static inline void wj_ramp_apply(wj_ramp *state, uint32_t length, float target, const float *in, float *out,
                                 uint32_t frames)
{
    const wj_ramp ramp = wj_ramp_aim(*state, length, target);
    uint32_t i = 0;
    for (; i < frames && i < ramp.left; i++)
        out[i] = in[i] * wj_ramp_level(ramp, length, i + 1);
    for (; i < frames; i++)
        out[i] = in[i] * target;
    *state = wj_ramp_advance(ramp, frames);
}

// The same, added to `out`.
static inline void wj_ramp_add(wj_ramp *state, uint32_t length, float target, const float *in, float *out,
                               uint32_t frames)
{
    const wj_ramp ramp = wj_ramp_aim(*state, length, target);
    *state = wj_ramp_advance(ramp, frames);
    size_t i = 0;
    for (; i < frames && i < ramp.left; i++)
        out[i] += in[i] * wj_ramp_level(ramp, length, (uint32_t)i + 1);
    if (target == 0)
        return;
    for (; i < frames; i++)
        out[i] += in[i] * target;
}
