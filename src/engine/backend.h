// Where plugins compute. The CPU back end is built in; a device's comes from a module loaded at run time.
#pragma once

#include "engine/ops.h"

// The one symbol of a module: a `const wj_backend`.
#define WJ_BACKEND_SYMBOL "wj_module_backend"

// Each thread that computes has a stream of its own.
typedef enum wj_role { WJ_ROLE_SIGNAL, WJ_ROLE_LOADER, WJ_ROLE_FRAMES, WJ_ROLE_COUNT } wj_role;

// Work captured from a stream, to be replayed with one call.
typedef struct wj_recording wj_recording;

typedef struct wj_backend {
    const char *version; // a module must come from the same build as the program
    const char *name;
    bool is_device;

    // [main] Wakes the driver and describes the device. It builds no context.
    wj_status (*probe)(int device, char *description, size_t size, wj_error *error);
    // [any, once] Builds the context.
    wj_status (*open)(wj_error *error);
    // [each thread, once the back end is open] Gets the thread ready, and gives its stream.
    wj_status (*attach)(wj_role role, wj_stream **stream, wj_error *error);
    void (*close)(void);
    // The half that this back end runs for a plugin, or NULL if it has none.
    const wj_half *(*find_half)(const wj_plugin *plugin);

    // [any, once probed] The size of a device's own memory. The CPU gives SIZE_MAX.
    size_t (*capacity)(void);
    // [loader] Zeroed memory: the back end's own, or `shared` between it and the host. The CPU's pages may
    // not be there yet; the store touches them.
    wj_status (*allocate)(bool shared, size_t bytes, void **memory, wj_error *error);
    void (*release)(bool shared, void *memory);
    // [loader]
    wj_status (*plan_fft)(wj_fft_kind kind, size_t size, size_t batch, wj_fft **fft, wj_error *error);
    void (*free_fft)(wj_fft *fft);

    // [loader, frame] These block.
    wj_status (*upload)(wj_stream *stream, void *to, const void *from, size_t bytes, wj_error *error);
    wj_status (*download)(wj_stream *stream, void *to, const void *from, size_t bytes, wj_error *error);
    wj_status (*wait)(wj_stream *stream, wj_error *error);

    // [any] These enqueue work on the back end's own or shared memory. The CPU does it on the spot.
    wj_status (*copy)(wj_stream *stream, void *to, const void *from, size_t bytes, wj_error *error);
    wj_status (*zero)(wj_stream *stream, void *memory, size_t bytes, wj_error *error);
    wj_status (*run_fft)(wj_stream *stream, wj_fft *fft, void *in, void *out, wj_error *error);
    wj_status (*gather)(wj_stream *stream, const wj_gather *gather, wj_error *error);
    wj_status (*outlet)(wj_stream *stream, const wj_outlet *outlet, wj_error *error);
    wj_status (*blend)(wj_stream *stream, const wj_blend *blend, wj_error *error);

    // The rest is for devices only.
    // [any] Enqueues adding 1 to a counter, once all that came before can be seen from the host.
    wj_status (*count_up)(wj_stream *stream, uint64_t *counter, wj_error *error);
    // [loader] `end_recording` must follow a successful `begin_recording`, whatever failed in between.
    wj_status (*begin_recording)(wj_stream *stream, wj_error *error);
    wj_status (*end_recording)(wj_stream *stream, wj_recording **recording, wj_error *error);
    void (*free_recording)(wj_recording *recording);
    // [loader] Waits until the signal stream has done what it was given, so that its memory can be freed.
    wj_status (*wait_for_signals)(wj_error *error);
    // [process]
    wj_status (*replay)(wj_stream *stream, wj_recording *recording, wj_error *error);
    // [process] Fails if the device has faulted. It does not wait.
    wj_status (*check)(wj_stream *stream, wj_error *error);
} wj_backend;

extern const wj_backend wj_cpu_backend;
