// The last step before the outputs, live and in a render: the host's volume, and the fade that mutes them.
#pragma once

#include "dsp/ramp.h"
#include "engine/ops.h"

#define WJ_DEFAULT_FADE_MS 20.0

// What the `loudness` nodes that follow the host's volume do to the sound before it. The control thread keeps
// it up to date.
typedef struct wj_boost_ahead {
    _Atomic uint32_t lag;        // frames from them to an output
    _Atomic float most_db;       // of all together
    _Atomic float flat_db;       // the volume from which none boosts
    _Atomic float least_flat_db; // and from which one of them does not
} wj_boost_ahead;

// One period of the outputs, and what is asked of it.
typedef struct wj_master_period {
    float *const *channels;
    size_t channel_count;
    uint32_t frames;
    double rate_hz;

    double volume_db;
    const wj_boost_ahead *boost;
    bool is_muted;
    bool is_first;    // period of the whole run, so a mute needs no fade
    bool follows_gap; // the period before it was not played
    bool is_stopping; // fades out as the mute does
    bool is_leaving;  // fades out at the step that `fade` has, for a change of graph
} wj_master_period;

// A boost's lag as it counts for the sound that is on its way.
typedef struct wj_held_lag {
    const wj_boost_ahead *source; // only to tell when another graph takes over
    uint32_t asked;               // in the last period
    uint32_t frames;
    uint64_t end; // the frame before which it does not get shorter
} wj_held_lag;

// The volume is remembered for 43 s at 48 kHz.
enum { WJ_VOLUME_SLOTS = 8192, WJ_VOLUME_SLOT_FRAMES = 256 };

// The lowest volume that was asked for during a slot, and the greatest boost.
typedef struct wj_past_volume {
    double volume_db, boost_db;
} wj_past_volume;

// All zeros starts at the first period's volume.
typedef struct wj_master_volume {
    wj_ramp ramp;
    double level_db;       // that the ramp aims at
    uint32_t hurry_frames; // within which the ramp must arrive, or 0
    wj_held_lag lag;
    uint64_t frame;                       // at which the period begins
    wj_past_volume past[WJ_VOLUME_SLOTS]; // a ring
} wj_master_volume;

// How far a fade of this length moves in one frame.
float wj_fade_step(double rate_hz, double milliseconds);
// Scales the period in place, and moves `fade` and `volume` on to the next.
void wj_master_apply(wj_slope *fade, wj_master_volume *volume, const wj_master_period *period);
