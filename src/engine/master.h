// The last step before the outputs, live and in a render: the host's volume, and the fade that mutes them.
#pragma once

#include "dsp/ramp.h"
#include "engine/ops.h"

#define WJ_DEFAULT_FADE_MS 20.0

// One period of the outputs, and what is asked of it.
typedef struct wj_master_period {
    float *const *channels;
    size_t channel_count;
    uint32_t frames;
    double rate_hz;

    double volume_db;
    uint32_t rise_lag; // see wj_plan
    bool is_muted;
    bool is_first;    // period of the whole run, so a mute needs no fade
    bool follows_gap; // the period before it was not played
    bool is_stopping; // fades out as the mute does
    bool is_leaving;  // fades out at the step that `fade` has, for a change of graph
} wj_master_period;

enum { WJ_PAST_VOLUMES = 32 };

// All zeros starts at the first period's volume.
typedef struct wj_master_volume {
    wj_ramp ramp;
    double level_db; // that the ramp aims at
    uint64_t frame;  // at which the period begins
    // The volumes that were lower than all since, oldest first, and the frames at which they ended.
    struct {
        double level_db;
        uint64_t end;
    } past[WJ_PAST_VOLUMES];
    size_t past_count;
} wj_master_volume;

// How far a fade of this length moves in one frame.
float wj_fade_step(double rate_hz, double milliseconds);
// Scales the period in place, and moves `fade` and `volume` on to the next.
void wj_master_apply(wj_slope *fade, wj_master_volume *volume, const wj_master_period *period);
