// What outlives every graph: the back end, the period clock, and what the two lanes share.
#pragma once

#include "engine/store.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { WJ_MIN_PERIOD = 16, WJ_MAX_PERIOD = 8192 };

typedef struct wj_engine {
    const wj_backend *backend;
    char description[300]; // of the device
    bool is_open;
    wj_stream *loader_stream;
    wj_store store;

    // The number of the period being computed. Each side counts for itself, since the device runs behind.
    uint64_t host_clock;
    uint64_t *device_clock;
    uint64_t *device_done; // shared; becomes 1 when the device reaches the end of a segment

    sem_t frames_waiting;
    atomic_bool lossless; // a full frame ring makes the signal lane wait
    atomic_bool frame_lane_stopped;
    atomic_uint_least64_t frames_dropped;
} wj_engine;

// [main] Wakes the back end's driver, but builds no context.
wj_status wj_engine_init(wj_engine *engine, const wj_backend *backend, int device, wj_error *error);
// [any, once] Builds the context.
wj_status wj_engine_open(wj_engine *engine, wj_error *error);
// [loader] Gets the calling thread ready to build graphs on an open engine.
wj_status wj_engine_attach_loader(wj_engine *engine, wj_error *error);
// After a successful init, once every graph is freed.
void wj_engine_close(wj_engine *engine);

static inline const uint64_t *wj_engine_clock(const wj_engine *engine, const wj_backend *backend)
{
    return backend->is_device ? engine->device_clock : &engine->host_clock;
}
