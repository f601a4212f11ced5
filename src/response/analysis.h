// The response from each of a preset's inputs to each channel behind it, found node by node at the
// frequencies of a grid. The graph's latency is taken out, as it is from a render.
//
// It takes a graph that is planned offline and not built, on any back end, after wj_graph_settle_values. A
// node that is not known to be linear is *left out*: it counts as bypassed. Sources count as silent.
#pragma once

#include "response/terms.h"

#include <math.h>

typedef enum wj_analysis_kind {
    WJ_CURVES, // with moments
    WJ_LEVELS, // with `limited`, and with the make-up gain of compressors
    // The same in less time and memory: all inputs count as the first, and paths that meet are in phase.
    WJ_LEVEL_BOUNDS,
} wj_analysis_kind;

// From one input to one channel.
typedef struct wj_path {
    struct wj_path *next; // from a later input
    uint32_t input;
    wj_spectrum response;
    double complex *limited; // what the limiters leave of it, when all inputs have a tone at full scale
} wj_path;

typedef struct wj_analysis {
    wj_analysis_kind kind;
    wj_arena arena;
    wj_grid grid;
    wj_path **outputs;                // the list of each
    wj_path **channels[WJ_MAX_NODES]; // the same for each node between the inputs and the outputs; else NULL
    bool is_left_out[WJ_MAX_NODES];
} wj_analysis;

// What an analysis takes, roughly.
typedef struct wj_analysis_cost {
    double paths, steps; // for each frequency
    double transforms, taps;
    double longest_filter;
} wj_analysis_cost;

wj_analysis_cost wj_analysis_find_cost(const wj_graph *graph, wj_analysis_kind kind);
// Whatever the result, the caller frees the analysis.
wj_status wj_analyse(const wj_graph *graph, wj_analysis_kind kind, wj_spacing spacing, wj_analysis *analysis,
                     wj_error *error);
// WJ_CURVES, at about 48 frequencies an octave from 10 Hz.
wj_status wj_analyse_curves(const wj_graph *graph, wj_analysis *analysis, wj_error *error);
void wj_analysis_free(wj_analysis *analysis);

typedef struct wj_curve_point {
    double hz, gain_db, phase_deg, delay_ms; // the group delay
} wj_curve_point;

// For WJ_CURVES. A gain is no lower than -300 dB.
wj_curve_point wj_path_at(const wj_analysis *analysis, const wj_path *path, size_t i);

static inline double wj_magnitude(double complex value)
{
    return sqrt(creal(value) * creal(value) + cimag(value) * cimag(value));
}
