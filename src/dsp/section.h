// A second-order filter section: a state-variable filter with trapezoidal integrators.
//
// Its coefficients give the change of each state and not its next value, so they keep their precision in
// float32 however low the frequency is.
#pragma once

#include "dsp/fade.h"

#include <math.h>

typedef struct wj_section {
    float band_loss, coupling, low_gain;   // how the states move
    float from_input, from_band, from_low; // the output
    float damping;                         // 1 / Q of the poles
    float ring_frames;                     // the time constant of its band's resonance
} wj_section;

typedef struct wj_integrators {
    float band, low;
} wj_integrators;

WJ_INLINE float wj_section_step(wj_section section, wj_integrators *state, float sample)
{
    const float band = state->band, low = state->low, rest = sample - low;
    state->band = band + (section.coupling * rest - section.band_loss * band);
    state->low = low + (section.low_gain * rest + section.coupling * band);
    return section.from_input * sample + (section.from_band * band + section.from_low * low);
}

WJ_INLINE void wj_section_scale(wj_section *section, float factor)
{
    section->from_input *= factor;
    section->from_band *= factor;
    section->from_low *= factor;
}

WJ_INLINE bool wj_sections_match(wj_section a, wj_section b)
{
    return a.band_loss == b.band_loss && a.coupling == b.coupling && a.low_gain == b.low_gain &&
           a.from_input == b.from_input && a.from_band == b.from_band && a.from_low == b.from_low &&
           a.ring_frames == b.ring_frames;
}

// The share of one section's state that suits another. A resonance stores more the higher its Q, and what it
// stores at one frequency would make the other ring at its own.
WJ_INLINE float wj_sections_overlap(wj_section from, wj_section to)
{
    const float ratio = to.low_gain / to.coupling * (from.coupling / from.low_gain); // of their frequencies
    return fminf(from.damping, to.damping) / hypotf(ratio - 1 / ratio, to.damping);
}

// A narrow resonance rings at a tone beside it unless it comes in slowly, and is slow to build up in any
// case.
WJ_INLINE uint32_t wj_section_fade_frames(wj_section section, uint32_t least)
{
    return (uint32_t)fminf(fmaxf(section.ring_frames / 2, (float)least), 5 * (float)least);
}

// A section that may be retuned while it runs. It fades from the old filter to the new one, because moving
// the coefficients would drag a resonance through every frequency on the way. All zeros has not started.
typedef struct wj_live_section {
    // What a steady period reads comes first, so that it takes few cache lines.
    wj_section now;
    wj_integrators state;
    uint32_t started;
    uint32_t left, length; // frames of the fade
    float overlap;         // of `old` with `now`
    wj_section old;
    wj_integrators old_state;
} wj_live_section;

// Starts a period. Returns whether `wj_section_step` on `now` and `state` will do for all of it.
WJ_INLINE bool wj_live_section_begin(wj_live_section *self, wj_section target)
{
    if (!self->started)
        self->now = target;
    self->started = 1;
    return self->left == 0 && wj_sections_match(self->now, target);
}

// The old filter fades out at its output, and the new one fades in at its input: it starts empty, and so
// meets no edge that could make it ring. It takes over the old state at the pace of the fade, which makes two
// filters that are nearly alike add up to one that never stopped. A target that comes during a fade waits for
// its end.
WJ_INLINE float wj_live_section_step(wj_live_section *self, wj_section target, uint32_t fade_frames,
                                     float sample)
{
    if (self->left == 0) {
        if (wj_sections_match(self->now, target))
            return wj_section_step(self->now, &self->state, sample);
        self->old = self->now;
        self->old_state = self->state;
        self->now = target;
        self->state.band = self->state.low = 0;
        self->overlap = wj_sections_overlap(self->old, target);
        self->left = self->length = wj_section_fade_frames(target, fade_frames);
    }
    const float step = 1 / (float)self->length, last_share = wj_s_curve((float)self->left * step);
    const float old_share = wj_s_curve((float)--self->left * step);
    const float handed = self->overlap * (last_share - old_share);
    self->state.band += handed * self->old_state.band;
    self->state.low += handed * self->old_state.low;
    return wj_section_step(self->now, &self->state, (1 - old_share) * sample) +
           old_share * wj_section_step(self->old, &self->old_state, sample);
}
