// The programs that take the sound from one graph to the next without a click.
//
// Where the wiring, the latency and the connections stay, and no levels clash, one is played: the new graph,
// with each replaced node running beside its successor. Otherwise two are: the old graph fades out, and the
// new one fades in. Both then also fade the inputs of the nodes that would hear a jump, since a reverb would
// repeat it long after the outputs are back.
//
// A filter or delay that starts empty lacks its tail, and is silent until its peak. So one that replaces
// another is first primed: the old graph plays on, and the new node gets the same input for the length of its
// tail.
// A Faust program is primed too, once it has its last values, since it may smooth them slowly.
#pragma once

#include "engine/graph.h"

typedef struct wj_bridge {
    const char *mismatch; // why it goes through silence, or NULL
    bool reconnects;      // the ports are connected anew in that silence
    bool has_level_jump;  // which must be over before that silence ends
    wj_program priming, crossfading, leaving, arriving;
    wj_fades *fades;
    uint64_t priming_frames;  // 0 if no node is primed
    uint64_t settling_frames; // that the primed nodes need with their last values, if more than a ramp
    uint64_t tail_frames, latency_frames; // the longest among the replaced nodes
    wj_store store;
} wj_bridge;

// [loader] Both graphs must be built, and must outlive the use of the bridge. A scene that waits for a cue
// cannot be primed. Whatever the result, free it.
wj_status wj_bridge_build(wj_bridge *bridge, const wj_graph *old_graph, wj_graph *graph, bool is_for_cue,
                          wj_error *error);
// [control] Before the offer, once the new graph has its values: chooses the way through silence if they call
// for it.
void wj_bridge_follow_levels(wj_bridge *bridge, const wj_graph *old_graph, const wj_graph *graph);
void wj_bridge_free(wj_bridge *bridge);
