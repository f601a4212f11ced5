// A number that the control thread sets, at once or for a time, and the process thread reads. The host's mute
// and volume are two of these, which outlast every graph.
#pragma once

#include "engine/command_queue.h"

enum { WJ_TIMED_NUMBER_BYTES = 1 << 15 };

typedef struct wj_timed_number {
    // The control thread's own: what it will be when all that is set has come due, and from when.
    double latest;
    int64_t latest_ns;

    // To the process thread. An untimed value bypasses the queue, so a full queue cannot block it.
    _Atomic double untimed;
    _Atomic int64_t untimed_ns;
    wj_command_queue timed;
    char memory[WJ_TIMED_NUMBER_BYTES + WJ_COMMAND_ALIGNMENT];

    // The process thread's own.
    double now;
    int64_t now_ns, seen_untimed_ns;
    int64_t taken_ns; // the time of the last timed value that it took
} wj_timed_number;

// It starts at 0, and must not be moved.
void wj_timed_number_init(wj_timed_number *self);
// [control]
void wj_timed_number_set(wj_timed_number *self, double number, int64_t due_ns);
// [control] Sets it at once, as of an earlier reading of the clock. A value whose time has come since wins.
void wj_timed_number_set_as_of(wj_timed_number *self, double number, int64_t now_ns);
// [process] The number for the period that begins at this time.
double wj_timed_number_read(wj_timed_number *self, int64_t begin_ns);
