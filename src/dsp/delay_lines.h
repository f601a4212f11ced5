// A fractional delay for each input of a node, which crossfades or glides when it changes.
#pragma once

#include "dsp/fade.h"
#include "dsp/farrow.h"
#include "dsp/ramp.h"
#include "dsp/units.h"

enum { WJ_DELAY_TAPS = 64 };
enum { WJ_LEAST_DELAY = 16 }; // frames: a shorter fraction has no room for the taps that keep its treble

// One delay, as a filter on a channel's line. The coefficients are one of these for each channel.
typedef struct wj_delay_filter {
    double frames;
    uint32_t oldest; // the age of the sample under the first tap
    uint32_t count;  // of taps; 0 only in a channel that has just started
    float taps[WJ_DELAY_TAPS];
    uint32_t glide_frames; // the time in which to slide to it, or 0 for a crossfade
} wj_delay_filter;

typedef struct wj_delay_channel {
    wj_delay_filter from, to;
    uint32_t left;    // of the fade between them
    uint32_t gliding; // frames until the delay has slid to `to`
    double slope;     // by how much it grows in each of them
} wj_delay_channel;

typedef struct wj_delay_lines {
    uint32_t count, fade_frames;
    uint32_t length; // a power of two that holds the longest delay, the taps and a period
    wj_delay_channel *channels;
    const wj_farrow *farrow; // the owner sets it if there are glides
    float *samples;          // [count][length]
    uint32_t *filled;        // for the CPU: frames written to each line since the last reset, up to `length`
    float *span;             // for the CPU: the samples that a filter reads in one period, in a row
    float *old_samples;      // for the CPU: one period from the filter that a fade leaves
} wj_delay_lines;

// `frames` is at least WJ_LEAST_DELAY. From WJ_DELAY_TAPS / 2 up, a fraction gets all the taps.
wj_delay_filter wj_delay_design(double frames);

// One period on the CPU.
void wj_delay_lines_run(const wj_delay_lines *self, const wj_block *block);

// For either half.
static inline wj_status wj_delay_lines_create(wj_node *node, uint32_t max_frames, wj_delay_lines *self)
{
    self->count = node->in_channels;
    self->fade_frames = wj_ramp_frames(node->rate_hz);
    self->length = (uint32_t)wj_next_power_of_two((size_t)max_frames + WJ_DELAY_TAPS + node->period);
    self->channels =
        (wj_delay_channel *)wj_allocate(node, WJ_MEMORY_STATE, self->count, sizeof *self->channels);
    // A CPU would take many periods to clear the lines, so there a reset clears only `filled`.
    self->samples = (float *)wj_allocate(node, node->on_device ? WJ_MEMORY_STATE : WJ_MEMORY_LOCAL,
                                         self->count, self->length * sizeof(float));
    if (!node->on_device)
        self->filled = (uint32_t *)wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->filled);
    self->span = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, node->period + WJ_DELAY_TAPS, sizeof(float));
    self->old_samples = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, node->period, sizeof(float));
    return node->error->status;
}

WJ_INLINE bool wj_delay_waits(const wj_delay_channel *channel, const wj_delay_filter *target)
{
    return channel->to.count > 0 && channel->to.frames != target->frames;
}

// Starts a glide if one is due, and gives the filter that the period is to fade to. A glide waits for a
// crossfade to end. A change during a glide always glides, from where that has got to.
WJ_INLINE const wj_delay_filter *wj_delay_begin(wj_delay_channel *channel, const wj_delay_filter *target,
                                                uint32_t fade_frames)
{
    if (!wj_delay_waits(channel, target) || (target->glide_frames == 0 && channel->gliding == 0))
        return target;
    if (channel->left == 0) {
        const double way = target->frames - channel->to.frames + channel->gliding * channel->slope;
        channel->gliding = target->glide_frames > 0 ? target->glide_frames : fade_frames;
        channel->slope = way / channel->gliding;
        channel->to = *target;
    }
    return &channel->to;
}

typedef struct wj_glide_tap {
    uint32_t oldest; // the age of the sample under Farrow's first tap
    float u;         // the argument of the polynomials
} wj_glide_tap;

// At frame `i` of a period, which is less than `gliding`.
WJ_INLINE wj_glide_tap wj_delay_glide_at(const wj_delay_channel *channel, uint32_t i)
{
    const double beyond =
        channel->to.frames - (channel->gliding - i - 1) * channel->slope - (double)WJ_FARROW_DELAY;
    const wj_glide_tap tap = {(uint32_t)beyond + WJ_FARROW_TAPS - 1,
                              (float)(beyond - (uint32_t)beyond - 0.5)};
    return tap;
}

WJ_INLINE void wj_delay_advance(wj_delay_channel *channel, const wj_delay_filter *target,
                                uint32_t fade_frames, uint32_t frames)
{
    channel->gliding = channel->gliding > frames ? channel->gliding - frames : 0;
    if (wj_fade_advance(&channel->left, fade_frames, wj_delay_waits(channel, target), frames) ||
        channel->to.count == 0) {
        channel->from = channel->to;
        channel->to = *target;
    }
}
