// What the two halves of `loudness` share. The coefficients are one wj_shelves, and the state is a
// wj_live_shelves for each channel.
//
// What is heard is the volume times a shelf's boost, and the two move in opposite directions. The volume
// moves in a straight line, so the shelf moves with 1 / boost in a straight line. The quotient of two
// straight lines always lies between its values at their ends, so it cannot overshoot.
#pragma once

#include "dsp/ramp.h"
#include "dsp/section.h"

typedef struct wj_shelf {
    wj_section section;
    float boost; // as a factor
} wj_shelf;

typedef struct wj_shelves {
    wj_shelf low, high;
    float level;          // of the whole
    float volume_db;      // that they are for
    uint32_t wait_frames; // that the sound takes from that volume to here
} wj_shelves;

// All zeros has not started.
typedef struct wj_live_shelves {
    wj_shelves from, to;
    wj_integrators low_state, high_state;
    uint32_t left, length; // frames of the glide
    wj_shelves next;       // for a lower volume, whose sound is on its way
    uint32_t waiting;      // frames until it arrives
    uint32_t wait_frames;  // as last asked
    int64_t lead;          // frames from the end of the last louder sound to what arrives now
} wj_live_shelves;

// A low shelf still holds the louder sound after the volume has fallen, so a boost comes this many times more
// slowly than the volume moves.
enum { WJ_BOOST_SLOWNESS = 5 };

WJ_INLINE float wj_shelf_mix(float from, float to, float from_share)
{
    return to + (from - to) * from_share;
}

// `left` is the share of the glide's time. Every mix of two stable sections is stable.
WJ_INLINE wj_shelf wj_shelf_between(wj_shelf from, wj_shelf to, float left)
{
    const float share = left * to.boost / wj_shelf_mix(to.boost, from.boost, left);
    to.section.band_loss = wj_shelf_mix(from.section.band_loss, to.section.band_loss, share);
    to.section.coupling = wj_shelf_mix(from.section.coupling, to.section.coupling, share);
    to.section.low_gain = wj_shelf_mix(from.section.low_gain, to.section.low_gain, share);
    to.section.from_input = wj_shelf_mix(from.section.from_input, to.section.from_input, share);
    to.section.from_band = wj_shelf_mix(from.section.from_band, to.section.from_band, share);
    to.section.from_low = wj_shelf_mix(from.section.from_low, to.section.from_low, share);
    to.boost = wj_shelf_mix(from.boost, to.boost, share);
    return to;
}

WJ_INLINE wj_shelves wj_shelves_now(const wj_live_shelves *self)
{
    if (self->left == 0)
        return self->to;
    const float left = (float)self->left / (float)self->length;
    wj_shelves now = self->to;
    now.low = wj_shelf_between(self->from.low, self->to.low, left);
    now.high = wj_shelf_between(self->from.high, self->to.high, left);
    now.level = wj_shelf_mix(self->from.level, self->to.level, left);
    return now;
}

// No boost, as for any volume at all.
WJ_INLINE wj_shelves wj_shelves_flatten(wj_shelves shelves)
{
    shelves.low.boost = shelves.high.boost = 1;
    shelves.low.section.from_input = shelves.high.section.from_input = 1;
    shelves.low.section.from_band = shelves.high.section.from_band = 0;
    shelves.low.section.from_low = shelves.high.section.from_low = 0;
    shelves.volume_db = INFINITY;
    return shelves;
}

// Whether the way here has grown so much that louder sound arrives once more, as from a lengthened delay.
WJ_INLINE bool wj_shelves_hear_again(wj_live_shelves *self, uint32_t wait_frames, uint32_t frames)
{
    const int64_t growth = (int64_t)wait_frames - self->wait_frames;
    self->wait_frames = wait_frames;
    if (self->waiting > 0 && growth > 0)
        self->waiting += (uint32_t)growth;
    self->lead = self->to.level == 0 ? INT64_MAX / 2 : self->lead + frames - growth;
    if (self->lead >= 0)
        return false;
    self->lead = INT64_MAX / 2;
    self->waiting = 0;
    return true;
}

// The shelves for this period. Those for a lower volume wait until the louder sound before it has passed.
WJ_INLINE wj_shelves wj_shelves_wait(wj_live_shelves *self, wj_shelves asked, uint32_t frames)
{
    if (self->to.level == 0 || asked.wait_frames == 0 || asked.volume_db >= self->to.volume_db) {
        self->waiting = 0;
        return asked;
    }
    wj_shelves due = self->to;
    if (self->waiting > 0) {
        if (asked.volume_db >= self->next.volume_db)
            self->next = asked;
        self->waiting -= self->waiting < frames ? self->waiting : frames;
        if (self->waiting == 0)
            due = self->next;
    }
    if (self->waiting == 0 && asked.volume_db < due.volume_db) {
        self->next = asked;
        self->waiting = asked.wait_frames;
    }
    return due;
}

// A new target interrupts a glide, as it does the volume's ramp, which takes `ramp_frames`.
WJ_INLINE void wj_shelves_aim(wj_live_shelves *self, const wj_block *block, uint32_t ramp_frames)
{
    const wj_shelves asked = *(const wj_shelves *)block->coefficients;
    const uint32_t frames = block->frames;
    // After a reset, or in a scene that brings it, the node does not know at what volume the sound on its way
    // was made.
    if (self->to.level == 0 && asked.wait_frames > 0 && *block->clock > 0) {
        self->to = wj_shelves_flatten(asked);
        self->wait_frames = asked.wait_frames;
    }
    const wj_shelves target = wj_shelves_hear_again(self, asked.wait_frames, frames)
                                  ? wj_shelves_flatten(self->to)
                                  : wj_shelves_wait(self, asked, frames);
    if (target.volume_db < self->to.volume_db && self->to.level != 0 &&
        (target.low.boost > self->to.low.boost || target.high.boost > self->to.high.boost))
        self->lead = 0;
    const bool is_same = target.level == self->to.level &&
                         wj_sections_match(target.low.section, self->to.low.section) &&
                         wj_sections_match(target.high.section, self->to.high.section);
    if (self->to.level != 0 && !is_same) {
        self->from = wj_shelves_now(self);
        const bool falls =
            target.low.boost < self->from.low.boost || target.high.boost < self->from.high.boost;
        self->left = self->length = falls ? ramp_frames : WJ_BOOST_SLOWNESS * ramp_frames;
    }
    self->to = target;
}

WJ_INLINE float wj_shelves_step(wj_live_shelves *self, wj_shelves now, float sample)
{
    sample = wj_section_step(now.low.section, &self->low_state, sample);
    return now.level * wj_section_step(now.high.section, &self->high_state, sample);
}

// Filters a channel. `in` may be `out`.
WJ_INLINE void wj_shelves_run(wj_live_shelves *self, const float *in, float *out, uint32_t frames)
{
    uint32_t i = 0;
    for (; i < frames && self->left > 0; i++) {
        self->left--;
        out[i] = wj_shelves_step(self, wj_shelves_now(self), in[i]);
    }
    for (; i < frames; i++)
        out[i] = wj_shelves_step(self, self->to, in[i]);
}

static inline wj_status wj_shelves_create(wj_node *node, const wj_value *values)
{
    (void)values;
    node->state = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(wj_live_shelves));
    return node->error->status;
}
