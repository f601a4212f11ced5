// What `bench PRESET` found, and what that means for the user.
#pragma once

#include "engine/graph.h"
#include "engine/stats.h"

typedef struct wj_findings {
    wj_stats stats;
    double deadline_us;
    double frames_behind; // the share of all frames that the frame lane never caught up with
    bool worker_was_late; // so some of a convolution's taps were left out, or a child's period
    bool is_realtime;
    bool gave_up; // early, since most periods were late
} wj_findings;

wj_status wj_print_verdict(const wj_findings *findings, const wj_graph *graph, bool as_json, wj_error *error);
