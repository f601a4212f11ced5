// Runs the signal lane one period at a time, without ever waiting for a back end. Both `run` and `render`
// drive it. All of it is for the process thread.
#pragma once

#include "engine/plan.h"

typedef struct wj_player {
    wj_plan *plan;
    const wj_program *program; // the plan's own, or a bridge's
    wj_plan *outgoing;         // during a crossfade: the one whose replaced nodes still sound
    wj_plan *upcoming;         // before a hand-over: the one whose primed nodes run already
    wj_stream *stream;
    wj_position position;
    size_t cursor;             // the next segment
    const wj_backend *awaited; // the back end that is working on the previous segment, or NULL
} wj_player;

// A player of one plan, with no hand-over.
static inline wj_player wj_player_of(wj_plan *plan)
{
    return (wj_player){.plan = plan, .program = &plan->program};
}

// Starts a period on the samples in the plan's input, with the commands that are due by `begin_ns`.
wj_status wj_player_begin(wj_player *player, int64_t begin_ns, wj_error *error);
// Goes as far as it can now. Call it until it sets `*ready`, when the plan's output holds the period.
wj_status wj_player_advance(wj_player *player, bool *ready, wj_error *error);
// Does the host's work that the output did not have to wait for.
wj_status wj_player_finish(wj_player *player, wj_error *error);
// Gives up a period that has begun, and sets `*is_idle`, unless a back end is still working on it.
wj_status wj_player_abandon(wj_player *player, bool *is_idle, wj_error *error);

// Between periods: has the device wait for the next one, if the engine launches ahead.
wj_status wj_player_launch_ahead(wj_player *player, wj_error *error);
// Between periods: zeroes the nodes' state. A source on the host, such as `play`, keeps its place.
wj_status wj_player_reset(wj_player *player, wj_error *error);
// After the last period: counts its NaN and infinities, as the next one would have.
void wj_count_last_faults(const wj_plan *plan);

// Begin, advance and finish, for a caller with no deadline and no timed commands.
wj_status wj_player_play(wj_player *player, wj_error *error);
