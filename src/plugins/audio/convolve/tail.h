// A *tail* is a level whose cycles run on a worker. The process thread hands over each block of input as a
// job, and plays its result from one block later.
//
// The worker never touches WJ_MEMORY_STATE, which the host may zero at any period: a reset reaches it as a
// mark on a job. If it is late, its part of the sound is left out until it has caught up. If it is a whole
// ring of jobs behind, input is lost, and it starts again as after a reset. The host hears of every period
// that lacks something either way, and the worker warns.
#pragma once

#include "base/worker.h"
#include "plugins/audio/convolve/level.h"

enum { WJ_TAIL_JOBS = 4 };

typedef struct wj_tail_job {
    uint64_t cycle;
    bool starts_again;     // all input before `first_frame` is to be forgotten
    uint32_t first_frame;  // in the block
    int priority;          // of the process thread
    float *input, *result; // [line][block] and [slot][block]
} wj_tail_job;

// The process thread's own.
typedef struct wj_tail_state {
    bool is_started;
    uint64_t first_job;  // since it started
    uint64_t due;        // jobs up to the one that is being played
    uint64_t whole_from; // the frame by which all lost input has passed the level's last tap
} wj_tail_state;

typedef struct wj_tail {
    const wj_cpu_level *level;
    uint32_t threads;
    wj_tail_state *state;
    wj_tail_job jobs[WJ_TAIL_JOBS];
    atomic_uint_least64_t posted, done; // the jobs between these are the worker's
    atomic_uint_least64_t missed;       // periods that were played without all of it

    wj_worker worker;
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
void wj_tail_feed(wj_tail *tail, const wj_block *block);
// [loader] Harmless on a tail that is zeroed.
void wj_tail_stop(wj_tail *tail);
