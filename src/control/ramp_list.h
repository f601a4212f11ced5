// The ramps that are under way, and their arithmetic: a ramp is a straight line on its value's /norm fader.
// Nothing here sets a value; ramp_player.h does. Control thread.
#pragma once

#include "engine/timed_number.h"
#include "engine/values.h"
#include "preset/fader.h"

enum { WJ_MAX_RAMPS = 4096, WJ_LONGEST_RAMP_S = 24 * 3600 };

typedef struct wj_value_ramp {
    struct wj_value_ramp *next;
    char address[WJ_MAX_ADDRESS_LENGTH + 1];
    wj_target target; // the host's volume, if it has no `value`
    wj_fader fader;
    double goal;
    int64_t start_ns, end_ns;
    int64_t stop_ns;     // when another value or ramp takes over, or WJ_END_OF_TIME
    int64_t reported_ns; // when the subscribers were last told
    size_t count;
    double *numbers; // each channel's current value
    double from[];   // each channel's fader position at the start
} wj_value_ramp;

typedef struct wj_ramps {
    wj_value_ramp *first;
    size_t count;
} wj_ramps;

// Finds what a ramp to this address would move: a live number of the graph, or /host/volume_db.
wj_status wj_ramp_find_target(const wj_graph *graph, const char *address, wj_target *target, wj_error *error);
// Adds a ramp that starts from `count` numbers.
wj_status wj_ramps_add(wj_ramps *ramps, const char *address, const wj_target *target, const double *from,
                       size_t count, double goal, int64_t start_ns, double seconds, wj_error *error);
void wj_ramp_start_from(wj_value_ramp *ramp, const double *numbers);
// Computes the ramp's `numbers` at a time.
void wj_ramp_evaluate(wj_value_ramp *ramp, int64_t time_ns);
// Whether the ramp moves any of the target's numbers at this time.
bool wj_ramp_covers(const wj_value_ramp *ramp, const wj_target *target, int64_t time_ns);
// Drops the ramps that have ended or been stopped by this time.
void wj_ramps_prune(wj_ramps *ramps, int64_t time_ns);
// Points the ramps at a new graph, and drops those whose target is gone or has another width. With NULL, only
// the volume's ramps are kept.
void wj_ramps_retarget(wj_ramps *ramps, const wj_graph *graph);
