// The need that `rms_db` adds to the limiter.
#pragma once

#include "plugins/audio/limiter.h"

// A mean that keeps its rounding error, without which float32 would stall at long time constants.
typedef struct wj_mean {
    float value, error;
} wj_mean;

// Mean squares of a channel: as it comes, and as the RMS limit alone would leave it.
typedef struct wj_heat {
    wj_mean in, out;
} wj_heat;

WJ_INLINE void wj_mean_follow(wj_mean *mean, float target, float share)
{
    const float change = share * (target - mean->value) + mean->error, value = mean->value + change;
    mean->error = change - (value - mean->value);
    mean->value = value;
}

// Bounded, which keeps the means finite.
WJ_INLINE float wj_rms_square(float sample)
{
    return fabsf(sample) < 1e12F ? sample * sample : 1e24F;
}

// Takes a sample, and asks for a gain of limit / RMS.
//
// That gain alone would come too late for a loud onset, and pass several times the energy allowed. So the
// input's mean square rises faster the further the output's is over the limit.
WJ_INLINE wj_reduction wj_rms_need(wj_heat *heat, const wj_limiter_rule *rule, float sample)
{
    const float square = wj_rms_square(sample);
    const float excess = square > heat->in.value ? heat->out.value * rule->per_power - 1 : 0;
    const float share = rule->rms_share * (1 + 1024 * wj_larger(0, excess));
    wj_mean_follow(&heat->in, square, share < 1 ? share : 1);
    const float overload = wj_larger(1, heat->in.value * rule->per_power);
    wj_mean_follow(&heat->out, square / overload, rule->rms_share);
    return wj_limiter_need(sqrtf(overload), 1);
}

// The heat that a new limit would have left. With the heat of a higher one, it would take itself to be far
// behind an onset, and chase every peak.
WJ_INLINE void wj_heat_rebase(wj_heat *heat, const wj_limiter_rule *rule)
{
    heat->out.value = fminf(heat->in.value, 1 / rule->per_power);
    heat->out.error = 0;
}

// The same as `wj_rms_need`, at frame `i` of a period during a change from the rule `old`. A limit that has
// just been switched on knows no level, and measures one while it is not heard.
WJ_INLINE wj_reduction wj_rms_need_after(wj_heat *heat, const wj_limiter_rule *rule,
                                         const wj_limiter_rule *old, wj_limiter_timing timing, uint32_t left,
                                         uint32_t i, float sample)
{
    const uint32_t age = timing.settle_frames + timing.fade_frames - left + i;
    if (!old->has_rms && age < timing.settle_frames) {
        heat->in.value = (heat->in.value * (float)age + wj_rms_square(sample)) / (float)(age + 1);
        heat->in.error = 0;
        wj_heat_rebase(heat, rule);
        return 0;
    }
    if (age == 0 && rule->per_power != old->per_power)
        wj_heat_rebase(heat, rule);
    return wj_rms_need(heat, rule, sample);
}
