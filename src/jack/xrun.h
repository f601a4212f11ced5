// Measures the input that an xrun has cost. JACK's own callback comes too late to place it, and has no
// length.
#pragma once

#include <warpjack/plugin.h>

// What a process call knows of its cycle.
typedef struct wj_cycle {
    int64_t now_ns;
    uint32_t frame_time, frames;
    float delayed_us; // of the driver's latest xrun, so a change marks a new one
} wj_cycle;

// Zeroed before the first call.
typedef struct wj_xrun_gauge {
    wj_cycle last;
    uint32_t due_frame_time; // of the next call, if no cycle is skipped
} wj_xrun_gauge;

// [process] Call it once in each callback. Returns the frames that were lost since the last.
uint64_t wj_xrun_measure(wj_xrun_gauge *gauge, wj_cycle cycle, double rate_hz);
