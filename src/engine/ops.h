// The work that the engine itself does on signals, between the plugins. Every back end implements it.
#pragma once

#include "dsp/ramp.h"

#include <float.h>
#include <math.h>

// One channel on its way into a node.
typedef struct wj_wire {
    const float *source;
    float *line; // delay + period samples, if there is a delay
    uint32_t delay;
} wj_wire;

// Lets the last kernel of a segment tell the host that it is done, which saves a launch.
typedef struct wj_notice {
    uint64_t *done;     // shared; set to 1. NULL for no notice.
    uint32_t *finished; // on the device: counts its blocks, and comes back to 0
} wj_notice;

// Collects scattered channels into one block, each with its delay.
typedef struct wj_gather {
    const wj_wire *wires;
    float *out;
    const uint64_t *clock;
    uint32_t channels, period;
    wj_notice notice;
} wj_gather;

// Follows every signal node, in place: it replaces NaN and infinity by 0, and crossfades to the node's input
// while the node is bypassed. Output c is bypassed by input c, or by the only input, or else by silence.
typedef struct wj_outlet {
    float *samples;
    const float *in;
    float *lines;        // [channels][latency + period], which delay the input as the node does
    uint32_t *filled;    // on the CPU: frames written to each line since the last reset, up to `latency`
    wj_ramp *ramps;      // [channels]
    const float *bypass; // 0 or 1
    uint32_t *poisoned;  // shared; gains the wj_poison of each sample that was replaced
    const uint64_t *clock;
    uint32_t channels, in_channels, period, latency, ramp_frames;
    float *copy; // if not NULL, it gets the samples too
    wj_notice notice;
} wj_outlet;

// A level that moves by `step` at each frame, and is heard only between 0 and 1. Outside that, it marks time.
typedef struct wj_slope {
    float level, step;
} wj_slope;

// Where a hand-over stands at the start of a period. It lies in shared memory.
typedef struct wj_cue {
    wj_slope fade;    // of the inputs
    wj_slope outputs; // the same, once the successors' latency has passed
    wj_slope tails;   // of the nodes that ring out
    uint32_t rings_out;
} wj_cue;

typedef enum wj_blend_kind {
    WJ_BLEND_INPUT,     // `a` follows the fade
    WJ_BLEND_OLD_INPUT, // `a` goes to a predecessor, and leaves it only if that rings out
    WJ_BLEND_OUTPUT,    // `a` is a successor's output, and `b` its predecessor's
} wj_blend_kind;

typedef struct wj_blend {
    wj_blend_kind kind;
    const float *a, *b;
    float *out; // may be `a`
    const wj_cue *cue;
    uint32_t channels, period;
    bool has_tail;
} wj_blend;

enum wj_poison { WJ_NOT_FINITE = 1 << 0, WJ_NAN = 1 << 1 };

WJ_INLINE bool wj_is_finite(float sample)
{
    return fabsf(sample) <= FLT_MAX;
}

WJ_INLINE uint32_t wj_poison_of(float sample)
{
    return (wj_is_finite(sample) ? 0 : WJ_NOT_FINITE) | (isnan(sample) ? WJ_NAN : 0);
}

// The position in a line of `delay` + `period` samples at which a period's input goes. Its delayed output
// starts `period` further on.
WJ_INLINE uint32_t wj_line_start(uint64_t clock, uint32_t delay, uint32_t period)
{
    return (uint32_t)(clock * period % (delay + period));
}

WJ_INLINE const float *wj_outlet_input(const wj_outlet *outlet, size_t channel)
{
    if (outlet->in_channels == 1)
        return outlet->in;
    return channel < outlet->in_channels ? outlet->in + channel * outlet->period : NULL;
}

// Exact at both ends.
WJ_INLINE float wj_crossfade(float from, float to, float level)
{
    return level == 0 ? from : level == 1 ? to : from * (1 - level) + to * level;
}

WJ_INLINE float wj_slope_at(wj_slope fade, uint32_t frame)
{
    const float level = fade.level + fade.step * (float)(frame + 1);
    return level < 0 ? 0 : level > 1 ? 1 : level;
}

// A crossfade never exceeds the louder side, as a limiter needs. A linear node can instead hand over its
// input, and add what still rings in it to its successor's output.
WJ_INLINE float wj_blend_sample(const wj_blend *blend, wj_cue cue, size_t at, uint32_t frame)
{
    const bool rings_out = cue.rings_out && blend->has_tail;
    const float level = wj_slope_at(cue.fade, frame), a = blend->a[at];
    if (blend->kind == WJ_BLEND_INPUT)
        return a * level;
    if (blend->kind == WJ_BLEND_OLD_INPUT)
        return rings_out ? a * (1 - level) : a;
    return rings_out ? a + blend->b[at] * wj_slope_at(cue.tails, frame)
                     : wj_crossfade(blend->b[at], a, wj_slope_at(cue.outputs, frame));
}

// Replaces NaN and infinity by 0, and returns the wj_poison that there was. Clean samples are only read.
static inline uint32_t wj_make_finite(float *samples, size_t count)
{
    uint32_t faults = 0, found = 0;
    for (size_t i = 0; i < count; i++)
        faults |= !wj_is_finite(samples[i]);
    for (size_t i = 0; faults && i < count; i++) {
        found |= wj_poison_of(samples[i]);
        samples[i] = wj_is_finite(samples[i]) ? samples[i] : 0;
    }
    return found;
}
