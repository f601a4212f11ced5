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
typedef struct wj_done_flag {
    uint64_t *done;     // shared; set to 1. NULL if this kernel is not the last.
    uint32_t *finished; // on the device: counts finished blocks, and wraps to 0 at the last
} wj_done_flag;

// Collects scattered channels into one block, each with its delay.
typedef struct wj_gather {
    const wj_wire *wires;
    float *out;
    const uint64_t *clock;
    uint32_t channels, period;
    wj_done_flag done_flag;
} wj_gather;

// Follows every signal node, in place: it replaces NaN and infinity by 0, and crossfades to the node's input
// while the node is bypassed. Output c is bypassed by input c, or by the only input, or else by silence.
typedef struct wj_outlet {
    float *samples;
    const float *in;
    float *lines;            // [channels][latency + period], which delay the input as the node does
    uint32_t *filled;        // on the CPU: frames written to each line since the last reset, up to `latency`
    wj_ramp *ramps;          // [channels]
    const float *bypass;     // 0 or 1
    uint32_t *sample_faults; // shared; gains the wj_sample_fault of each sample that was replaced
    const uint64_t *clock;
    uint32_t channels, in_channels, period, latency, ramp_frames;
    float *copy; // if not NULL, it gets the samples too
    wj_done_flag done_flag;
} wj_outlet;

// A linear fade, whose level moves by `step` at each frame. The gain is the level clamped to 0..1, so a level
// that starts outside that range delays the fade until it gets there.
typedef struct wj_slope {
    float level, step;
} wj_slope;

// A hand-over's fades at the start of a period. They lie in shared memory, so that a captured graph reads new
// levels each period.
typedef struct wj_fades {
    wj_slope inputs;  // fades what goes into the nodes
    wj_slope outputs; // follows `inputs`, delayed by the successors' latency
    wj_slope tails;   // fades the replaced nodes that ring out
    uint32_t rings_out;
} wj_fades;

typedef enum wj_blend_kind {
    WJ_BLEND_INPUT,     // `a` is scaled by the fade of the inputs
    WJ_BLEND_OLD_INPUT, // `a` feeds a predecessor, and fades out only if that rings out
    WJ_BLEND_OUTPUT,    // `a` is a successor's output, and `b` its predecessor's
} wj_blend_kind;

typedef struct wj_blend {
    wj_blend_kind kind;
    const float *a, *b;
    float *out; // may be `a`
    const wj_fades *fades;
    uint32_t channels, period;
    bool has_tail;
} wj_blend;

enum wj_sample_fault { WJ_NOT_FINITE = 1 << 0, WJ_NAN = 1 << 1 };

WJ_INLINE bool wj_is_finite(float sample)
{
    return fabsf(sample) <= FLT_MAX;
}

WJ_INLINE uint32_t wj_sample_fault_of(float sample)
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

// Gives exactly `from` at level 0, and exactly `to` at 1.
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
WJ_INLINE float wj_blend_sample(const wj_blend *blend, wj_fades fades, size_t at, uint32_t frame)
{
    const bool rings_out = fades.rings_out && blend->has_tail;
    const float level = wj_slope_at(fades.inputs, frame), a = blend->a[at];
    if (blend->kind == WJ_BLEND_INPUT)
        return a * level;
    if (blend->kind == WJ_BLEND_OLD_INPUT)
        return rings_out ? a * (1 - level) : a;
    return rings_out ? a + blend->b[at] * wj_slope_at(fades.tails, frame)
                     : wj_crossfade(blend->b[at], a, wj_slope_at(fades.outputs, frame));
}

// Replaces NaN and infinity by 0, and returns the wj_sample_fault that there was. Clean samples are only
// read.
static inline uint32_t wj_make_finite(float *samples, size_t count)
{
    uint32_t faults = 0, found = 0;
    for (size_t i = 0; i < count; i++)
        faults |= !wj_is_finite(samples[i]);
    for (size_t i = 0; faults && i < count; i++) {
        found |= wj_sample_fault_of(samples[i]);
        samples[i] = wj_is_finite(samples[i]) ? samples[i] : 0;
    }
    return found;
}
