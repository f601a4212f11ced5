// The peak gains that `check` and `response` print.
#pragma once

#include "response/peaks.h"

// Prints them, and the nodes that were left out, and warns of the outputs that can clip.
void wj_print_peak_gains(const wj_graph *graph, const wj_peak_gains *peaks);
// Prints nothing if no node was.
void wj_print_left_out(const wj_graph *graph, const bool *is_left_out);
