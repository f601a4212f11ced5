// The periods between the ports and the player: input that waits for a late device, and output that waits
// for its turn. Process thread, unless marked.
#pragma once

#include "engine/concealment.h"
#include "engine/plan.h"

// When a period came in.
typedef struct wj_moment {
    int64_t begin_ns; // by wj_now_ns; it decides the commands that go with the period
    wj_transport transport;
} wj_moment;

typedef struct wj_backlog {
    uint32_t inputs, outputs, period;
    uint32_t pipeline; // periods between an input and its output
    uint32_t capacity; // periods of input
    uint64_t queued;   // periods that came in
    uint64_t done;     // periods that were computed or given up
    uint64_t resumed;  // the first period after the last that was given up
    uint64_t origin;   // the period whose input took the first slot
    float *in, *out;
    wj_moment *moments; // one for each period of input
    // While the back end keeps up, samples are not copied into `in` and `out`. These point at the newest
    // period's, or are NULL.
    const float *const *passing_in;
    const float *passing_out;
    wj_concealment concealment;
    wj_store store;
} wj_backlog;

// [loader] Whatever the result, the caller frees the backlog's store.
wj_status wj_backlog_init(wj_backlog *backlog, const wj_plan *plan, uint32_t pipeline, wj_error *error);

static inline bool wj_backlog_is_full(const wj_backlog *backlog)
{
    return backlog->queued - backlog->done >= backlog->capacity;
}

// Whether the output that the ports need now has been computed, or never will be.
static inline bool wj_backlog_has_due_output(const wj_backlog *backlog)
{
    return backlog->done + backlog->pipeline >= backlog->queued;
}

// JACK's buffers lie pages apart, and are out of the cache when the core has slept. Asking for the start of
// each lets the misses overlap.
static inline void wj_prefetch_port(const float *port, uint32_t period)
{
    enum { LINE_SAMPLES = 16, MOST_SAMPLES = 64 };
    for (uint32_t i = 0; i < period && i < MOST_SAMPLES; i += LINE_SAMPLES)
        __builtin_prefetch(port + i, 0, 2);
}

// The ports are read later, at the latest by wj_backlog_keep_input.
void wj_backlog_push_input(wj_backlog *backlog, const float *const *ports, const wj_moment *moment);
// Before the callback ends: saves the newest input, if it has not been used yet.
void wj_backlog_keep_input(wj_backlog *backlog);
// Gives an unused backlog the input that waits in another of the same period, all but the newest.
void wj_backlog_inherit(wj_backlog *backlog, const wj_backlog *previous);
// When the oldest period that is not done began.
const wj_moment *wj_backlog_peek_moment(const wj_backlog *backlog);
// Copies that period's input, which can be done only once.
void wj_backlog_use_input(wj_backlog *backlog, float *samples);
// Marks that period done. If its output is due now, `samples` must stay valid until wj_backlog_deliver.
void wj_backlog_push_output(wj_backlog *backlog, const float *samples);
// Forgets all input and output.
void wj_backlog_clear(wj_backlog *backlog);
// Gives up all input but the newest, and returns how many frames that was.
uint64_t wj_backlog_skip_ahead(wj_backlog *backlog);
// Writes the due output, or, if that is late, conceals the gap and returns false.
bool wj_backlog_deliver(wj_backlog *backlog, float *const *ports);
