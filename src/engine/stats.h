// Counts and callback times: written by the process thread, read by any.
#pragma once

#include "engine/graph.h"

#include <jansson.h>

// 128 buckets an octave, from 1 us to over a minute.
enum { WJ_STATS_BUCKETS = 128 * 26 };

typedef struct wj_durations {
    atomic_uint_least64_t count;
    atomic_int_least64_t longest_ns;
    atomic_uint_least64_t buckets[WJ_STATS_BUCKETS];
} wj_durations;

typedef struct wj_stats {
    atomic_uint_least64_t periods, late, worker_late, xruns;
    wj_durations callback; // from its start until JACK has the output
    wj_durations after;    // what the process thread does from then on
} wj_stats;

// [process]
void wj_stats_count_period(wj_stats *stats, int64_t callback_ns, int64_t after_ns, bool late);

// The time that `fraction` of the durations stayed within, rounded up by less than 1%.
double wj_percentile_us(const wj_durations *durations, double fraction);
// The object that `--stats` writes, or NULL if there is no memory.
// `graph` is NULL before the first one plays.
json_t *wj_stats_to_json(const wj_stats *stats, const wj_engine *engine, const wj_graph *graph,
                         uint32_t latency_frames);
