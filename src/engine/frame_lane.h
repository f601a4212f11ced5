// The thread that takes frames from sources and rings through the frame nodes.
#pragma once

#include "engine/graph.h"

#include <pthread.h>

#define WJ_LANE_IS_STUCK                                                                                     \
    "a frame plugin has not returned for 5 s, so the frame files stay as they were last saved"

typedef enum wj_lane_order {
    WJ_LANE_RUN,
    WJ_LANE_PAUSE,   // empty the rings, and wait
    WJ_LANE_FINISH,  // stop the sources, empty the rings, and flush every node
    WJ_LANE_ABANDON, // stop, and write nothing more
} wj_lane_order;

enum { WJ_ROUNDS_AHEAD = 48 }; // more than `tomo` needs to fill a group of views

typedef struct wj_frame_lane {
    wj_graph *graph;
    pthread_t thread;
    bool is_running;
    wj_stream *stream;
    const wj_graph *successor; // with WJ_LANE_FINISH: the nodes that it shares are left as they are
    _Atomic wj_lane_order order;
    sem_t paused, resumed;
    uint64_t marks[WJ_ROUNDS_AHEAD]; // in a render: where the last rounds end in the device's stream
    size_t rounds;
    atomic_size_t open_sources;
    _Atomic int64_t outside_from_ns; // when the thread went into an outside plugin's code, or 0
    atomic_bool failed;              // live, only if the device did; `error` may be read once this is set
    wj_error error;
    wj_error node_error;       // live: the first that the lane carried on after
    atomic_bool has_lost_data; // live: a `publish` has failed. It stays set across loads.
} wj_frame_lane;

// Starts the thread of a zeroed lane, if the graph has frames at all.
wj_status wj_frame_lane_start(wj_frame_lane *lane, wj_graph *graph, wj_error *error);
// Ends the thread, and gives its failure if it had one. Harmless on a lane that is zeroed or stopped.
// If the run is ending and the thread is stuck in an outside plugin, it fails and leaves `is_running` set.
wj_status wj_frame_lane_stop(wj_frame_lane *lane, wj_lane_order order, wj_error *error);

// Offline, between two periods: waits until the lane has worked through the signal's frames. The values and
// messages that are sent before it resumes then come between those frames and the next. Both are harmless on
// a lane that has not started, or has failed.
void wj_frame_lane_pause(wj_frame_lane *lane);
void wj_frame_lane_resume(wj_frame_lane *lane);
// Whether a frame node's frames stem from a source, such as a file, and not from the signal.
bool wj_frames_stem_from_source(const wj_graph *graph, const wj_vertex *vertex);

// Offline, once the lane has finished: lets its files replace the old ones.
wj_status wj_frame_lane_publish(const wj_frame_lane *lane, wj_error *error);

// Live, once the process thread is done with a graph: has its signal nodes finish their files. Those that
// another graph shares are left alone, unless the run ends. A failure is logged, and marks the lane.
void wj_frame_lane_publish_signals(wj_frame_lane *lane, const wj_graph *graph, bool run_ends);

// [frame] See `remind` in wj_host.
void wj_frame_lane_remind(wj_frame_lane *lane, size_t index, double seconds);
// [frame] Passes a node's batch to all its consumers.
wj_status wj_frame_lane_emit(wj_frame_lane *lane, size_t index, const wj_batch *batch);
