// Keeps the process thread both real-time and alive through work that takes far longer than a period.
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <time.h>

// rtkit grants priority only under RLIMIT_RTTIME, with which the kernel kills the whole process once a
// real-time thread has computed for 200 ms without sleeping. The guard makes the thread doze briefly, well
// before that.
typedef struct wj_time_guard {
    timer_t timer;
    bool is_on;
} wj_time_guard;

// Guards the calling thread, if it has or may get such a limit. Returns false if it needs a guard and has
// none.
bool wj_time_guard_start(wj_time_guard *guard);
// Once the thread has ended. Harmless on a guard that is not on.
void wj_time_guard_stop(wj_time_guard *guard);

typedef struct wj_rank {
    int policy;
    struct sched_param parameters;
} wj_rank;

// Has the calling thread leave real-time priority, if the threads that it starts would inherit it. Returns
// whether it did.
bool wj_step_down(wj_rank *before);
// Returns whether that was allowed.
bool wj_step_up(const wj_rank *rank);
