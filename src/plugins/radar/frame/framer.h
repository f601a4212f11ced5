// The state of `frame`. The input goes into a history, from which `search.c` picks the sync, `marks.c` finds
// where frames start, and `cut.c` copies them out, or has `stop.c` average them. Each counts in samples of
// the stream, never in periods.
#pragma once

#include "base/worker.h"
#include "plugins/radar/frame/gauge.h"
#include "plugins/radar/frame/stop.h"

enum {
    WJ_FRAMER_REACH = 12,   // of the interpolator, in samples to each side
    WJ_FRAMER_CATCH_UP = 4, // periods of history that one period may work through
};

typedef enum wj_framer_edges { WJ_EDGES_RISING, WJ_EDGES_FALLING, WJ_EDGES_BOTH } wj_framer_edges;

// A frame that has begun.
typedef struct wj_mark {
    wj_edge edge;
    uint64_t deadline;   // for its measurements
    double ramp, period; // in samples; 0 until measured
    uint64_t missed;     // frames, just before it
    bool skips;          // their indices, since the sync went on unseen
    bool follows_pause;
} wj_mark;

typedef struct wj_search {
    uint64_t window; // samples after which the probes start again
    uint64_t position;
    wj_gauge *gauges;            // [in_channels], of this window
    wj_probe *widest, *reported; // [in_channels]: of any window, and for the worker
    bool is_over, is_doubtful, has_reported;
    atomic_bool has_news;
    wj_worker worker;
} wj_search;

typedef struct wj_marker {
    wj_gauge gauge;
    wj_trigger trigger;
    uint64_t position, last_edge_at;
    float steps[2];  // the heights of the newest falling and rising edge
    bool has_paused; // since the last mark
    struct wj_rhythm {
        wj_edge edge;
        double period, period_before;
        double usual;     // the period once it has repeated, or 0
        double settled;   // the last usual one that came three times
        uint32_t repeats; // of the newest period
    } rhythms[2];         // of the falling and the rising edges
} wj_marker;

// Where time was lost, as while JACK was away: just before sample `from`. Gaps with no frame between them are
// one, which reaches to `to`.
typedef struct wj_gap {
    uint64_t from, to;
    uint64_t samples; // that were lost; 0 if there has been no gap
    bool is_passed;   // a frame after it has been cut
} wj_gap;

typedef struct wj_framer {
    size_t length, hop;
    size_t channels, parts; // of a frame; 2 parts to a complex value
    bool has_sync, is_auto, is_steady, interpolates;
    bool judges_gaps;     // by the sync's beat, since no key says what they are
    uint32_t sync, index; // from 1; 0 for none, or none yet
    float polarity;
    wj_framer_edges edges;
    uint64_t spacing, pause; // in samples
    uint32_t spike;          // the widest, in samples

    size_t ring, mark_ring; // powers of two
    float *history;         // [in_channels][ring]
    wj_mark *marks;
    uint64_t now, begun, finished;
    wj_search search;
    wj_marker marker;

    float *frame; // for those that do not go straight into the host's ring
    bool has_ended;
    wj_details measured[2]; // last, for each kind of edge
    wj_stop stop;
    wj_stop_log stops;
    int64_t next_index, next_carried;
    uint64_t missed;
    uint64_t gaps_skipped, pauses; // as it has judged them

    wj_gap gap;
    uint64_t lost_samples; // in the gaps that are passed

    wj_worker index_worker; // warns of `bad_index`
    float bad_index;        // the first number that was not whole
    atomic_bool has_bad_index;
    bool has_warned_of_index;
} wj_framer;

// Whether the samples from `first` up to `end` are not one stretch of time. The jump at a gap can pass for an
// edge of the sync, so with a sync the gap counts as a little wider.
static inline bool wj_framer_spans_gap(const wj_framer *self, uint64_t first, uint64_t end)
{
    return self->gap.samples > 0 && end > self->gap.from &&
           first < self->gap.to + (self->has_sync ? WJ_SYNC_MEMORY : 0);
}

static inline float *wj_framer_history(const wj_framer *self, uint32_t channel_from_1)
{
    return self->history + (channel_from_1 - 1) * self->ring;
}

static inline float wj_framer_sync_sample(const wj_framer *self, uint32_t channel_from_1, uint64_t at)
{
    const float sample = self->polarity * wj_framer_history(self, channel_from_1)[at & (self->ring - 1)];
    return __builtin_isfinite(sample) ? sample : 0;
}

static inline void wj_framer_gauge(const wj_framer *self, wj_gauge *gauge, uint32_t channel_from_1,
                                   uint64_t at)
{
    float samples[3];
    for (uint64_t i = 0; i < 3; i++)
        samples[i] = wj_framer_sync_sample(self, channel_from_1, at - 2 * i * self->spike);
    wj_gauge_feed(gauge, samples, self->spike, self->spacing);
}

// [loader]
wj_status wj_search_create(wj_node *node);
// Looks at the input so far. If that ends the search, the marker is set to go over the history.
void wj_search_run(wj_node *node);
// [frame] Fails a render that found no sync.
wj_status wj_search_conclude(wj_node *node);

// Keeps the height of an edge that has just been confirmed.
void wj_note_step(wj_framer *self, wj_edge edge);
// Finds an edge that has missed its threshold because the sync has drifted, and moves the thresholds to it.
bool wj_follow_drift(wj_framer *self, wj_edge *edge);
void wj_mark_by_clock(wj_framer *self);
// Adds the marks of at most `most` more samples.
void wj_mark_by_sync(wj_framer *self, uint64_t most);

// [any but process] Fails if the index channel has held a number that is not whole.
wj_status wj_check_index(const wj_framer *self, wj_error *error);
// Gives out the frames that are complete.
wj_status wj_cut_frames(wj_node *node);
