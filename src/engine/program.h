// The signal lane as a flat list of steps, in segments that each run on one back end.
#pragma once

#include "engine/step.h"

struct wj_graph;

// What a hand-over adds around one node. A blend without `out` is left out.
typedef struct wj_transition {
    wj_blend input;
    wj_instance *parallel; // runs beside the node: its predecessor, or a successor that is being primed
    wj_blend parallel_input, output;
} wj_transition;

typedef struct wj_program {
    wj_step *steps;
    size_t step_count;
    wj_segment *segments; // what the output waits for
    size_t segment_count;
    // The host's steps that the output does not wait for. The device's part is the `after` of its last
    // segment.
    wj_segment host_after;
    bool uses_device;
} wj_program;

// [loader] `transitions` has one entry for each vertex, or is NULL. The program's memory comes from `store`.
wj_status wj_program_compile(wj_program *program, const struct wj_graph *graph,
                             const wj_transition *transitions, wj_store *store, wj_error *error);
void wj_program_free(wj_program *program);
