// The memory and FFT plans of one owner, counted and freed together. Loader thread, unless marked.
#pragma once

#include "engine/backend.h"

enum wj_store_flags {
    WJ_STORE_SHARED = 1 << 0, // both the host and the back end reach it
    WJ_STORE_STATE = 1 << 1,  // zeroed by a reset
};

typedef struct wj_footprint {
    size_t host_bytes, device_bytes;
} wj_footprint;

typedef struct wj_store {
    struct wj_allocation *allocations;
    bool may_swap; // no real-time thread touches it, so it is never locked
} wj_store;

// [main] From now on, no single allocation may exceed this.
void wj_store_set_limit(size_t bytes);

// A store touches each page as it allocates it, which keeps page faults off the process thread. Between these
// two calls, this thread's stores only reserve the host's memory, so a graph that will not fit is refused
// before it has filled the machine. One that does fit then has each of its stores touched, which in `run`
// also locks their memory in RAM.
void wj_store_begin_reserving(void);
void wj_store_end_reserving(void);
void wj_store_touch(wj_store *store);

// These three give NULL on failure, and also if `error` already holds one.
void *wj_store_allocate(wj_store *store, const wj_backend *backend, unsigned flags, size_t count, size_t size,
                        wj_error *error);
// Host memory that is copied to or from `backend`. It is pinned if that is worth the time that pinning takes,
// and only `offline`, since pinning holds up the sound.
void *wj_store_allocate_for_transfer(wj_store *store, const wj_backend *backend, bool offline, size_t count,
                                     size_t size, wj_error *error);
wj_fft *wj_store_plan_fft(wj_store *store, const wj_backend *backend, wj_fft_kind kind, size_t size,
                          size_t batch, wj_error *error);

void wj_store_release(wj_store *store, void *memory);
void wj_store_free(wj_store *store);
void wj_store_measure(const wj_store *store, wj_footprint *total);

// [any] Zeroes the state. `stream` is used for what lies on a device.
wj_status wj_store_reset(const wj_store *store, wj_stream *stream, wj_error *error);
