// The stages on their way in and out: offers the next to the process thread, moves the frame lane over, and
// frees those that are no longer in use. Control thread.
#pragma once

#include "engine/live.h"
#include "session/job.h"

enum { WJ_MAX_RETIRED = 8 };

typedef struct wj_swap {
    wj_live *live;
    wj_stage *current;                 // the last that was offered
    wj_stage *frame_stage;             // the one whose frame lane was started last
    wj_stage *retired[WJ_MAX_RETIRED]; // oldest first
    size_t retired_count;
    wj_stage *discarded; // a list of those that were built, and are never to be played

    // What the running job does.
    wj_stage *stopping, *starting, *freeing[WJ_MAX_RETIRED + 1];
    size_t freeing_count;
    atomic_bool is_moving_lane;
    bool lane_was_stuck;
} wj_swap;

// Whether the last offer has gone through, so that there may be another.
bool wj_swap_is_idle(const wj_swap *swap);
// Primes the stage's new filters. Call it until it returns true, and then offer or discard the stage.
bool wj_swap_prime(wj_swap *swap, wj_stage *stage, bool is_urgent);
void wj_swap_discard(wj_swap *swap, wj_stage *stage);
// Sends the stage its values, and offers it to the process thread.
void wj_swap_offer(wj_swap *swap, wj_stage *stage);
// If there is work for the loader, which must be idle, starts it and returns true.
bool wj_swap_start_job(wj_swap *swap, wj_job *loader);
// Once there is no process thread and no job: finishes the frame lane's files.
wj_status wj_swap_finish(wj_swap *swap, wj_error *error);
void wj_swap_free(wj_swap *swap);
