// Recognises a sync signal and finds its edges, one sample at a time.
#pragma once

#include <warpjack/plugin.h>

enum {
    WJ_SYNC_MEMORY = 4,       // samples: a steep edge takes no longer
    WJ_SYNC_MAX_CLIMB = 4096, // samples from an edge to its threshold; at most as many more confirm it
    WJ_SYNC_MAX_SPIKE = 256,  // samples
};

// What has been seen on a channel. All zeros is a probe that has seen nothing.
typedef struct wj_probe {
    uint64_t samples, changed_at;
    float top, bottom;
    bool is_rough; // it has had more than one value on a side of zero
    float recent[WJ_SYNC_MEMORY];

    // Counted anew whenever the swing grows by half, since what came before was then only noise.
    struct wj_tally {
        float swing;
        uint64_t from, edge_at[2];
        uint32_t edges, steep, spaced;
        // Samples past the threshold: since the last edge, in the briefest whole phase, and in the longest
        // low and high one.
        uint64_t dwell, briefest, longest[2];
        double travel; // the sum of the steps' sizes
    } tally;
    bool is_high;
} wj_probe;

typedef struct wj_edge {
    uint64_t at; // the first sample past it
    float lead;  // how long before that sample it came, from 0 to 1
    bool rises;
} wj_edge;

// A Schmitt trigger. The thresholds only confirm an edge: its time is where `level` was last crossed.
typedef struct wj_trigger {
    float up, down, level, top, bottom;
    uint32_t spike;        // an excursion of this many samples is no edge
    bool is_digital;       // its samples tell nothing of the time between them
    bool takes_any_rhythm; // while it is digital, its own two values are never a spike
    bool is_high;
    float recent[WJ_SYNC_MEMORY];
    uint64_t crossed_at;
    float crossed_lead;
    wj_edge pending;
    uint32_t evidence; // for it: samples past the threshold, less those that fell back
    uint64_t rest;     // samples in a row between the thresholds
} wj_trigger;

// Edges of one kind count as spaced if they are `spacing` samples apart.
void wj_probe_feed(wj_probe *probe, float sample, uint64_t spacing);
// Whether it is a square wave or a train of pulses. Where the user `named` the channel, a clean signal of any
// rhythm will do, and so will slow edges.
bool wj_probe_is_sync(const wj_probe *probe, bool named);
bool wj_probe_is_faint(const wj_probe *probe);
// Whether it could be cut at all, sync or not.
bool wj_probe_is_usable(const wj_probe *probe);
// The mean step as a share of the swing. Of several channels, the sync is the one that moves least.
double wj_probe_unrest(const wj_probe *probe);

void wj_trigger_tune(wj_trigger *trigger, const wj_probe *probe, uint32_t spike, bool interpolates);
// Returns whether this sample confirms an edge.
bool wj_trigger_feed(wj_trigger *trigger, float sample, uint64_t at, wj_edge *edge);
// Takes the pending edge without more evidence, as at the end of the input. Returns false if there is none.
bool wj_trigger_confirm(wj_trigger *trigger, wj_edge *edge);
// If the sync rests between the thresholds, it is taken to be on this side.
void wj_trigger_rest(wj_trigger *trigger, bool is_high);
