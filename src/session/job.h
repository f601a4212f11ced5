// Work that the control thread hands to a thread of its own, so that it never waits for a disk or a device.
#pragma once

#include <warpjack/status.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef wj_status wj_job_function(void *argument, wj_error *error);

typedef struct wj_job {
    bool is_running; // until it has been collected
    bool has_thread;
    pthread_t thread;
    wj_job_function *function;
    void *argument;
    atomic_bool is_done;
    wj_error error;
} wj_job;

// A job that cannot start is done at once, with that as its error.
void wj_job_start(wj_job *job, wj_job_function *function, void *argument);
// Returns true, once, when the job is done; its result is then in `error`. With `wait`, it waits for that.
bool wj_job_collect(wj_job *job, bool wait);
// Like wj_job_collect, waiting at most so long. A job that is given up runs on, so it and its argument may
// never be freed.
bool wj_job_await(wj_job *job, double seconds);
