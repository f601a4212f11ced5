// What outlives every graph: the back end, the period clock, and what the two lanes share.
#pragma once

#include "engine/midi_stream.h"
#include "engine/store.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { WJ_MIN_PERIOD = 16, WJ_MAX_PERIOD = 8192, WJ_MAX_WARMED_UP = 256 };

typedef struct wj_engine {
    const wj_backend *backend;
    const wj_host *services; // NULL, but in a child process
    bool is_open;
    bool launches_ahead;    // wanted until the loader attaches; from then on, whether the device does
    bool is_quiet;          // warnings about nodes are dropped
    bool only_checks;       // its graphs are built, and never run
    bool is_lost;           // the device has faulted or hangs
    wj_error reserve_error; // why none of the device is kept free for the sound, until that has been logged
    wj_stream *loader_stream;
    wj_store store;

    // The number of the period being computed. Each side counts for itself, since the device runs behind.
    uint64_t host_clock;
    uint64_t *device_clock;

    // Some driver calls stall every thread the first time. The loader records which have been made, and
    // pauses the sound before a new one.
    uint64_t warmed_up[WJ_MAX_WARMED_UP];
    size_t warmed_up_count;
    bool loads_while_playing; // loader: another graph plays during this load
    atomic_bool pause_wanted, is_paused;

    // Loader: nobody asked for this load, or no graph plays yet. So a plugin that crashes in it is left
    // silent, and one that has been given up stays so.
    bool load_must_play;
    bool has_plugin_failed_to_close;   // loader: it crashed or hung in `destroy`
    int64_t deadline_ns, delivered_ns; // process thread: of this period's output, and of the last
    int64_t overtime_ns;               // how much longer the callback can take without a gap

    // What the period being computed brings besides samples. The clock that drives the player fills them in.
    wj_midi_stream midi_in;
    wj_midi midi_in_memory;
    wj_transport transport;

    atomic_uint lost_midi;       // messages for which there was no room
    atomic_uint bad_inputs;      // periods with NaN or infinity in the input
    atomic_bool worker_was_late; // in this period

    sem_t frames_waiting;
    bool has_new_frames;            // process thread: in this period
    atomic_bool lossless;           // there is no deadline, so a full ring makes the signal lane wait
    atomic_bool frame_lane_is_gone; // permanently, so nothing may wait for it
    atomic_bool run_is_ending;
    atomic_bool has_stuck_thread;        // a thread did not end at the stop, so nothing may be freed
    _Atomic int64_t frame_round_from_ns; // when that lane began its current round, or 0 if it has none
    atomic_uint_least64_t frames_dropped;
    const struct wj_timed_number *volume_db; // the host's, or NULL; control thread
    struct wj_viewer *viewer;                // or NULL; it does not change while a frame lane runs
} wj_engine;

// [main] Takes over the back end, and builds no context.
wj_status wj_engine_init(wj_engine *engine, const wj_backend *backend, wj_error *error);
// [any, once] Builds the context.
wj_status wj_engine_open(wj_engine *engine, wj_error *error);
// Gets the calling thread ready to compute on an open engine.
wj_status wj_engine_attach(wj_engine *engine, wj_role role, wj_stream **stream, wj_error *error);
// [loader] Gets the calling thread ready to build graphs on an open engine.
wj_status wj_engine_attach_loader(wj_engine *engine, wj_error *error);
// [loader] Before a live run's first graph: does now what would stall the sound later, such as planning every
// transform that signal plugins use.
wj_status wj_engine_prepare_for_sound(wj_engine *engine, wj_error *error);
// [loader] These come before a transform is planned, or an outside CUDA half is created. If that is new to
// the device, they fade the sound out and pause it until `pause_wanted` is cleared.
void wj_engine_expect_fft(wj_engine *engine, wj_fft_kind kind, size_t size);
void wj_engine_expect_half(wj_engine *engine, const wj_half *half);
// After a successful init, once every graph is freed.
void wj_engine_close(wj_engine *engine);

static inline const uint64_t *wj_engine_clock(const wj_engine *engine, const wj_backend *backend)
{
    return backend->is_device ? engine->device_clock : &engine->host_clock;
}
