// Measures a sync's levels, so that no spike sways them. A probe goes by the extremes that it has seen, so
// the gauge shows the channel to three: without what is brief, without what happens only once, and as it is.
#pragma once

#include "plugins/radar/frame/sync.h"

typedef struct wj_span {
    float low, high;
} wj_span;

// All zeros is a gauge that has seen nothing.
typedef struct wj_gauge {
    wj_probe lasting;   // for a square wave; short pulses are lost on it
    wj_probe recurring; // for pulses: each sample is clipped to what the channel had reached before
    wj_probe raw;       // for pulses too few to recur
    wj_span block, last_block,
        reached; // of this `spacing` of samples, of the one before, and of all earlier ones
} wj_gauge;

// What a gauge has found.
typedef struct wj_reading {
    const wj_probe *probe; // the one to trust, or NULL if none has seen a sync
    uint32_t spike;        // the widest that can be told from this sync
} wj_reading;

// `samples` are the newest, and those two and four times the widest spike before it.
void wj_gauge_feed(wj_gauge *gauge, const float samples[3], uint32_t spike, uint64_t spacing);
// `spike` is as it was fed, and `named` as for wj_probe_is_sync.
wj_reading wj_gauge_read(const wj_gauge *gauge, uint32_t spike, bool named);
