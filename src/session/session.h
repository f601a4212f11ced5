// A live run from start to end: the control loop that joins JACK, OSC, the loader and both lanes.
#pragma once

#include "engine/live.h"
#include "net/access.h"

// Stands in for a controller, so that a benchmark can move values. The control thread calls it about every
// millisecond, with the frames that have been played, and posts what it has set.
typedef struct wj_mover {
    wj_status (*move)(void *context, wj_graph *graph, uint64_t frames, wj_error *error);
    void *context;
} wj_mover;

typedef struct wj_session_options {
    wj_preset_source preset;
    const char *name, *server, *osc;
    const char *http;                    // NULL for none
    const char *state_path, *stats_path; // may be NULL; the caller writes the second
    double wait_s;                       // for the first JACK server; may be infinite
    wj_access access;
    bool early_context, watch, uses_mdns;
    wj_live_options live;
    const char *announcement; // logged once the preset has proved good; may be empty
    wj_mover mover;           // may be zeroed
} wj_session_options;

// Plays until it is told to stop or fails. If it got as far as playing, it sets `*stats` in either case. An
// error without a message has been logged already.
//
// If it leaves the engine's `is_lost` or `has_stuck_thread` set, it has freed nothing, and the process must
// end.
wj_status wj_session_play(const wj_session_options *options, wj_engine *engine, json_t **stats,
                          wj_error *error);

// Holds back SIGINT, SIGTERM and SIGHUP for the control loop. Call it before any thread starts.
void wj_session_block_signals(void);
