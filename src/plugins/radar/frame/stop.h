// Averages the ramps of a stop that are as long as their median. That is known only at the end, and a stop
// may have any number, so ramps of like length are summed as they come, in a few groups.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_STOP_GROUPS = 16, WJ_LOGGED_STOPS = 128 };

typedef struct wj_ramp_group {
    double *sum;
    uint64_t count;
    double votes;     // for the median
    wj_stamp stamp;   // of its first ramp
    wj_details total; // of its ramps
} wj_ramp_group;

typedef struct wj_stop {
    size_t values; // in a frame
    double sample_s;
    uint64_t ramps; // so far
    wj_ramp_group groups[WJ_STOP_GROUPS];
    wj_ramp_group *promised; // the newest ramp's, which gets its full vote if another follows; or NULL
} wj_stop;

// A stop that has ended.
typedef struct wj_stop_mean {
    uint64_t used, left_out; // ramps
    wj_stamp stamp;
    wj_details details;
} wj_stop_mean;

typedef struct wj_stop_log {
    uint64_t stops, left_out;
    uint64_t fewest, newest; // ramps used
    double fewest_at_s;
    uint64_t used[WJ_LOGGED_STOPS]; // by the first stops
} wj_stop_log;

// [create]
void wj_stop_create(wj_node *node, wj_stop *stop, size_t values);
// The switch that makes the pauses spoils a stop's first and last ramp, and may bounce. Such ramps decide the
// median only where no others do.
void wj_stop_add(wj_stop *stop, const float *frame, wj_stamp stamp, wj_details details, bool is_bounce);
// Ends a stop that has ramps, and puts their mean in `frame` unless that is NULL.
wj_stop_mean wj_stop_end(wj_stop *stop, float *frame);

void wj_stop_log_add(wj_stop_log *log, const wj_stop_mean *mean);
// [frame] Tells the user how many ramps each stop used.
void wj_stop_log_tell(wj_node *node, const wj_stop_log *log);
