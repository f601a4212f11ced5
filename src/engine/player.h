// Runs the signal lane one period at a time, without ever waiting for the device. `run` and `render` are
// two clocks on this. All of it is for the process thread.
#pragma once

#include "engine/graph.h"

typedef struct wj_player {
    wj_graph *graph;
    const wj_program *program; // the graph's own, or a bridge's
    wj_graph *outgoing;        // during a crossfade: the graph whose replaced nodes still sound
    const wj_graph *primed;    // for one period: the graph whose primed nodes have new coefficients
    wj_stream *stream;
    uint64_t frames_played;
    uint64_t frames_missed; // just before the next period
    uint64_t end_frame;     // where the input ends, or 0: nodes that make frames see nothing past it
    size_t cursor;          // the next segment
    bool awaits_device;
    wj_graph *mail[2]; // the graphs whose mail this period has taken, or NULL
} wj_player;

// Starts a period on the samples in the graph's input.
wj_status wj_player_begin(wj_player *player, wj_error *error);
// Goes as far as it can now. Call it until it sets `*ready`, when the graph's output holds the period.
wj_status wj_player_advance(wj_player *player, bool *ready, wj_error *error);
// Does the host's work that the output did not have to wait for.
wj_status wj_player_finish(wj_player *player, wj_error *error);

// Gives up a period that has begun, which it can do only while the device is not working on it.
bool wj_player_abandon(wj_player *player);

// Begin, advance and finish, for a caller with no deadline.
wj_status wj_player_play(wj_player *player, wj_error *error);
// Between periods: makes the nodes forget their past. A source on the host, such as `play`, keeps its place.
wj_status wj_player_reset(wj_player *player, wj_error *error);
