// What the two halves of `limiter` share.
//
// For each sample, with W = lookahead + 1:
//   need      the reduction (1 - gain) that would bring it down to the ceiling
//   hold      the greatest need of the last W samples
//   envelope  follows hold up at once, and down at the release rate
//   gain      1 - the mean of the last W envelopes, applied to the sample from `lookahead` ago
// Every envelope in that mean has seen the delayed sample, so the gain is low enough for it. Reductions are
// integers, so sums are exact in any order and the gain comes back to exactly 1.
//
// A live change would reach the gain as fast as a peak does, and click. So the limiter is copied: the copy
// goes on under the old rules, and is heard until the output has faded over to the one under the new.
#pragma once

#include "dsp/fade.h"

#include <math.h>

enum {
    WJ_LIMITER_CEILING_DB,
    WJ_LIMITER_LOOKAHEAD_MS,
    WJ_LIMITER_RELEASE_MS,
    WJ_LIMITER_LINK,
    WJ_LIMITER_TRUE_PEAK,
    WJ_LIMITER_RMS_DB,
    WJ_LIMITER_RMS_MS,
    WJ_LIMITER_REDUCTION_DB
};

typedef uint64_t wj_reduction;
#define WJ_FULL_REDUCTION ((wj_reduction)1 << 40)

// What the live keys ask of one channel.
typedef struct wj_limiter_rule {
    float ceiling;
    uint32_t release;   // the share of the envelope lost at each sample, out of 2^32
    bool link, has_rms; // the same in every channel
    float per_power;    // 1 / the square of the RMS limit
    float rms_share;    // of each sample in the mean square
} wj_limiter_rule;

// The coefficients are one of these, and then a rule for each channel.
typedef struct wj_limiter_edition {
    uint32_t number; // goes up when any rule changes, and is never 0
} wj_limiter_edition;

// The way from one edition of the rules to the next. All zeros has not started.
typedef struct wj_limiter_change {
    uint32_t edition; // that it leads to
    uint32_t left;    // frames until that is all that is heard
    uint32_t is_new;  // this period takes its rules from the coefficients
} wj_limiter_change;

// A change first gives the new rules time to meet a peak of the bass, unheard.
typedef struct wj_limiter_timing {
    uint32_t settle_frames, fade_frames;
} wj_limiter_timing;

// For `true_peak`: filters that give the signal at -1/4, 1/4, 1/2 and 3/4 of a sample from their centre.
enum { WJ_PEAK_TAPS = 32, WJ_PEAK_PHASES = 4 };
typedef struct wj_peak_taps {
    float weights[WJ_PEAK_TAPS][WJ_PEAK_PHASES];
} wj_peak_taps;

typedef struct wj_limiter_setup {
    uint32_t window; // W
    wj_limiter_timing timing;
    bool has_true_peak;
    wj_peak_taps taps;
} wj_limiter_setup;

WJ_INLINE const wj_limiter_rule *wj_limiter_rules(const void *coefficients)
{
    return (const wj_limiter_rule *)((const wj_limiter_edition *)coefficients + 1);
}

// Starts a period. The first rules hold at once, and rules that come during a change wait for its end.
WJ_INLINE wj_limiter_change wj_limiter_begin(wj_limiter_change change, wj_limiter_timing timing,
                                             const void *coefficients)
{
    const uint32_t edition = ((const wj_limiter_edition *)coefficients)->number;
    change.is_new = change.left == 0 && edition != change.edition;
    if (change.is_new) {
        change.left = change.edition ? timing.settle_frames + timing.fade_frames : 0;
        change.edition = edition;
    }
    return change;
}

WJ_INLINE wj_limiter_change wj_limiter_advance(wj_limiter_change change, uint32_t frames)
{
    change.left = change.left > frames ? change.left - frames : 0;
    return change;
}

// What is heard at frame `i` of a period that starts with `left` of a change. Rounding cannot take it past
// both samples, and so past both ceilings.
WJ_INLINE float wj_limiter_blend(wj_limiter_timing timing, uint32_t left, uint32_t i, float old, float fresh)
{
    if (i >= left)
        return fresh;
    if (left - i > timing.fade_frames)
        return old;
    const float mix = fresh + wj_s_curve((float)(left - i - 1) / (float)timing.fade_frames) * (old - fresh);
    const float louder = fabsf(old) > fabsf(fresh) ? old : fresh;
    return fabsf(mix) < fabsf(louder) ? mix : louder;
}

// Unlike fmaxf, this needs no call on any CPU. A NaN in `b` gives `a`.
WJ_INLINE float wj_larger(float a, float b)
{
    return b > a ? b : a;
}

WJ_INLINE wj_reduction wj_reduction_max(wj_reduction a, wj_reduction b)
{
    return a > b ? a : b;
}

WJ_INLINE wj_reduction wj_limiter_need(float sample, float ceiling)
{
    const float level = fabsf(sample);
    if (!(level > ceiling))
        return 0;
    // The margin covers the rounding here, in the gain and in the product.
    return WJ_FULL_REDUCTION - (wj_reduction)(ceiling / level * (1 - 0x1p-21F) * 0x1p40F);
}

// The release aims a thousandth below zero, and so arrives within seven time constants.
WJ_INLINE wj_reduction wj_limiter_follow(wj_reduction envelope, wj_reduction hold, uint32_t release)
{
    const uint32_t height = (uint32_t)((envelope + (WJ_FULL_REDUCTION >> 10)) >> 9);
    const int64_t released = (int64_t)(envelope - ((uint64_t)height * release >> 23));
    return released > (int64_t)hold ? (wj_reduction)released : hold;
}

WJ_INLINE float wj_limiter_gain(wj_reduction sum, uint32_t window)
{
    return (float)(window * WJ_FULL_REDUCTION - sum) / (float)(window * WJ_FULL_REDUCTION);
}

WJ_INLINE double wj_reduction_to_db(wj_reduction reduction)
{
    const wj_reduction gain = wj_reduction_max(WJ_FULL_REDUCTION - reduction, 1);
    return 20 * log10f(0x1p40F / (float)gain);
}
