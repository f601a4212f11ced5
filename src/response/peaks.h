// How loud each output can get: the worst that a steady tone at full scale does, when it is on every input in
// the worst phase. The graph is as for analysis.h.
#pragma once

#include "engine/graph.h"

typedef struct wj_peak_gain {
    double gain_db, hz; // the gain is -INFINITY if no input reaches the output
    double limited_db;  // the highest level that the limiters let through
} wj_peak_gain;

typedef struct wj_peak_gains {
    wj_peak_gain *outputs; // NULL if the graph is too large for the effort. The caller frees it.
    bool are_bounds;       // paths that meet were taken to be in phase
    bool is_left_out[WJ_MAX_NODES];
} wj_peak_gains;

// An `effort` of 1 takes about a second at the most, besides reading the taps. The larger the graph, the
// fewer frequencies are tried.
wj_status wj_find_peak_gains(const wj_graph *graph, double effort, wj_peak_gains *peaks, wj_error *error);
