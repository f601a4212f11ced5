// The programs that take the sound from one graph to the next without a click.
//
// Where the wiring and the latency stay, there is one: the new graph, with each replaced node running beside
// its successor. Otherwise there are two: the old graph fades out, and the new one fades in. Both then also
// fade the inputs of the nodes that would hear a jump, since a reverb would repeat it long after the outputs
// are back.
#pragma once

#include "engine/graph.h"

typedef struct wj_bridge {
    const char *mismatch; // why it goes through silence, or NULL
    wj_program leaving, arriving;
    wj_cue *cue;
    uint64_t tail_frames, latency_frames; // the longest among the replaced nodes
    wj_store store;
} wj_bridge;

// [loader] Both graphs must be built, and must outlive the use of the bridge. Whatever the result, free it.
wj_status wj_bridge_build(wj_bridge *bridge, const wj_graph *old_graph, const wj_graph *graph,
                          wj_error *error);
void wj_bridge_free(wj_bridge *bridge, const wj_backend *backend);
