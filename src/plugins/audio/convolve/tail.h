// A *tail* is a level whose cycles run on a worker. The process thread hands over each block of input as a
// job, and plays its result from one block later.
//
// The worker never touches WJ_MEMORY_STATE, which the host may zero at any period: each job tells it the
// frame of the last reset. If it is late, its part of the sound is left out until it has caught up. If it is
// a whole ring of jobs behind, input is lost, and it starts again as after a reset. Either way, every period
// that lacks something is reported to the host, and the worker warns.
#pragma once

#include "base/worker.h"
#include "plugins/audio/convolve/level.h"

enum { WJ_TAIL_JOBS = 4 };

typedef struct wj_tail_job {
    uint64_t cycle;
    uint64_t reset_frame;  // or the end of lost input
    int priority;          // of the process thread
    float *input, *result; // [line][block] and [slot][block]
} wj_tail_job;

// The process thread's own.
typedef struct wj_tail_state {
    bool is_started;
    uint64_t first_job;  // the number of the first job after the start
    uint64_t due;        // the number of jobs up to and including the one that is being played
    uint64_t lost_until; // the frame after the last input that was lost, or 0
} wj_tail_state;

typedef struct wj_tail {
    const wj_cpu_level *level;
    uint32_t threads;
    wj_tail_state *state;
    wj_tail_job jobs[WJ_TAIL_JOBS];
    atomic_uint_least64_t posted, done; // the jobs between these are the worker's
    atomic_uint_least64_t missed;       // periods that were played without all of it

    wj_worker worker;
    // The rest is the worker's own.
    bool is_set_up;
    wj_history history;
    int priority;
    uint64_t warned; // `missed` at the last warning
    int64_t next_warning_ns;
} wj_tail;

// [loader] The caller has set `level` and `threads`, which counts the worker and those of the pool that help
// it.
wj_status wj_tail_start(wj_tail *tail, wj_cpu cpu);
// [process] This period's frames of slot 0, with the other slots a block apart; or NULL for silence.
const float *wj_tail_play(wj_tail *tail, uint64_t clock);
// [process] Takes the period's input, after `wj_tail_play`.
void wj_tail_feed(wj_tail *tail, const wj_block *block, uint64_t reset_frame);
// [loader] Harmless on a tail that is zeroed.
void wj_tail_stop(wj_tail *tail);
