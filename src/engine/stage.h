// What the process thread is handed: a built graph, the buffers around it, and the way there from the graph
// before.
#pragma once

#include "engine/backlog.h"
#include "engine/bridge.h"
#include "engine/frame_lane.h"
#include "engine/locks.h"

typedef struct wj_stage {
    wj_graph *graph;
    wj_plan *plan; // the graph's, which is all of it that the process thread reads
    wj_backlog backlog;
    wj_bridge bridge; // its `fades` is NULL on the first stage
    wj_frame_lane frames;
    wj_locks *locks; // those in force while it plays, or NULL

    // Set by the control thread before it offers the stage.
    int64_t due_ns; // no period that begins before this takes it
    double fade_ms;
    bool rings_out;
    // Once the old graph has faded out, it stays silent until the control thread clears this.
    atomic_bool holds_silence;

    struct wj_stage *next_discarded; // the control thread's
} wj_stage;

// [loader] Builds a planned graph, which it takes over, to follow `previous`. That may be NULL.
wj_status wj_stage_build(wj_graph *graph, const wj_graph *previous, bool is_for_cue, uint32_t pipeline,
                         wj_stage **stage, wj_error *error);
// [loader] The process thread must be done with it, and its frame lane must have stopped.
void wj_stage_free(wj_stage *stage);
