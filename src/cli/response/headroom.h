// The peak gains that `check` and `response` print.
#pragma once

#include "response/peaks.h"

static inline bool wj_has_response(const wj_graph *graph)
{
    return graph->preset->inputs > 0 && graph->output.channels > 0;
}

// Builds a planned graph on this thread, and finds its peak gains on the way if it has a response.
wj_status wj_build_with_peak_gains(wj_graph *graph, wj_peak_gains *peaks, wj_error *error);
// Says nothing unless an output can clip. `when` begins the sentence.
void wj_warn_of_clipping(const wj_peak_gain *outputs, uint32_t count, const char *when, const char *remedy);
// Prints them, and the nodes that were left out, and warns of the outputs that can clip.
void wj_print_peak_gains(const wj_graph *graph, const wj_peak_gains *peaks);
// Prints nothing if no node was.
void wj_print_left_out(const wj_graph *graph, const bool *is_left_out);
