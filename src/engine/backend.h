// Where plugins compute. The CPU back end is built in; a device's comes from a module loaded at run time.
#pragma once

#include "engine/ops.h"

// Each thread that computes has a stream of its own.
typedef enum wj_role {
    WJ_ROLE_SIGNAL,
    WJ_ROLE_LOADER,
    WJ_ROLE_FRAMES,
    WJ_ROLE_FRAMES_BESIDE_SOUND, // see `reserve_for_sound`
    WJ_ROLE_COUNT
} wj_role;

typedef struct wj_backend wj_backend;

// Work that was captured from a device's stream, and is launched with one call.
typedef struct wj_captured_graph wj_captured_graph;

// Steps of the signal lane that follow each other on one back end.
typedef struct wj_segment {
    const wj_backend *backend;
    struct wj_step *steps;
    size_t count;
    // On a device: the steps as captured, and the work that follows them, which the output does not wait for.
    // `after` may be NULL.
    wj_captured_graph *captured, *after;
} wj_segment;

// Where a period lies in the stream.
typedef struct wj_position {
    uint64_t frames_played;
    uint64_t frames_missed; // just before this period
    uint64_t end_frame;     // where the input ends, or 0: nodes that make frames see nothing past it
} wj_position;

struct wj_backend {
    const char *name;
    char description[300];
    bool is_device;
    size_t capacity; // of a device's own memory
    void *state;     // the back end's own

    // [any, once] Builds a device's context.
    wj_status (*open)(const wj_backend *self, wj_error *error);
    // [each thread, once the back end is open] Gets the thread ready, and gives its stream.
    wj_status (*attach)(const wj_backend *self, wj_role role, wj_stream **stream, wj_error *error);
    // Frees the back end, whether it was opened or not.
    void (*destroy)(const wj_backend *self);
    // The half that this back end runs for a plugin, or NULL if it has none.
    const wj_half *(*find_half)(const wj_backend *self, const wj_plugin *plugin);

    // [loader] Zeroed memory: the back end's own, or `shared` between it and the host. The CPU's pages may
    // not be there yet; the store touches them.
    wj_status (*allocate)(const wj_backend *self, bool shared, size_t bytes, void **memory, wj_error *error);
    void (*release)(const wj_backend *self, bool shared, void *memory);
    // [loader]
    wj_status (*plan_fft)(const wj_backend *self, wj_fft_kind kind, size_t size, size_t batch, wj_fft **fft,
                          wj_error *error);
    void (*free_fft)(const wj_backend *self, wj_fft *fft);

    // [loader, frame] These block.
    wj_status (*upload)(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                        wj_error *error);
    wj_status (*download)(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                          wj_error *error);
    wj_status (*wait)(const wj_backend *self, wj_stream *stream, wj_error *error);

    // [any] These enqueue work on the back end's own or shared memory, and the CPU does it on the spot. On
    // the signal stream they go with the next `submit`, in any order.
    wj_status (*copy)(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                      wj_error *error);
    wj_status (*zero)(const wj_backend *self, wj_stream *stream, void *memory, size_t bytes, wj_error *error);

    // [any] The work of a segment's steps, which needs nothing but a stream.
    wj_status (*run_fft)(wj_stream *stream, wj_fft *fft, void *in, void *out, wj_error *error);
    wj_status (*gather)(wj_stream *stream, const wj_gather *gather, wj_error *error);
    wj_status (*outlet)(wj_stream *stream, const wj_outlet *outlet, wj_error *error);
    wj_status (*blend)(wj_stream *stream, const wj_blend *blend, wj_error *error);

    // [process] Starts a segment, once the last is done. Only the CPU computes before it returns.
    wj_status (*submit)(const wj_backend *self, const wj_segment *segment, const wj_position *position,
                        wj_error *error);
    // [process] Says whether that segment's results are there; it is called until they are. It does not wait.
    wj_status (*poll)(const wj_backend *self, bool *is_done, wj_error *error);

    const struct wj_device_calls *device; // NULL unless `is_device`
};

// Enqueues a node's `process` and its outlet, in fewer kernels than the two would take.
typedef wj_status wj_fused_process(wj_node *node, const wj_block *block, wj_outlet outlet);

// What only a device has.
typedef struct wj_device_calls {
    // [loader] `end_capture` must follow a successful `begin_capture`, whatever failed in between.
    wj_status (*begin_capture)(const wj_backend *self, wj_stream *stream, wj_error *error);
    wj_status (*end_capture)(const wj_backend *self, wj_stream *stream, wj_captured_graph **captured,
                             wj_error *error);
    void (*free_captured)(const wj_backend *self, wj_captured_graph *captured);
    // [loader] Gives NULL for a half that has none.
    wj_fused_process *(*find_fused)(const wj_half *half);
    // [loader] The flag that the last step of a segment must set, so that `poll` finds it done.
    wj_done_flag (*done_flag)(const wj_backend *self);
    // [loader] Enqueues adding 1 to a counter, once all that came before can be seen from the host.
    wj_status (*count_up)(wj_stream *stream, uint64_t *counter, wj_error *error);
    // [loader] Waits until the signal stream has done what it was given, so that its memory can be freed.
    wj_status (*wait_for_signals)(const wj_backend *self, wj_error *error);
    // [process] Fails if the device has faulted. It does not wait, but costs more than `poll`.
    wj_status (*check)(const wj_backend *self, wj_error *error);

    // [frame] Marks the place that the frames' stream has been filled to.
    wj_status (*mark)(const wj_backend *self, wj_stream *stream, uint64_t *mark, wj_error *error);
    // [any but the process thread] Returns once the device has got that far.
    wj_status (*await_mark)(const wj_backend *self, uint64_t mark, wj_error *error);

    // [loader, once] Reserves a few of a large device's processors for the sound, by keeping
    // WJ_ROLE_FRAMES_BESIDE_SOUND off them.
    wj_status (*reserve_for_sound)(const wj_backend *self, wj_error *error);
    // [loader, once] Makes what is captured from now on fit to be launched ahead.
    wj_status (*enable_launch_ahead)(const wj_backend *self, wj_error *error);
    // [loader] Says why only the host can launch a graph, as one with a host callback; or gives NULL.
    const char *(*find_launch_obstacle)(const wj_captured_graph *captured);
    // [process, between periods] Has the device wait for the next `submit`, which then needs no driver call.
    // After `seconds` it stops waiting, and that `submit` launches in the ordinary way.
    wj_status (*launch_ahead)(const wj_backend *self, double seconds, wj_error *error);
    // [process, between periods] Ends that wait now, if there is one.
    wj_status (*cancel_launch)(const wj_backend *self, wj_error *error);
} wj_device_calls;

// The one symbol of a module is one of these.
#define WJ_MODULE_SYMBOL "wj_backend_module_entry"

// What the program lends a module, which cannot see its symbols.
typedef struct wj_module_host {
    void (*log)(const char *format, ...);
    void *(*copy)(void *to, const void *from, size_t bytes); // memcpy, on several threads if it is long
} wj_module_host;

typedef struct wj_backend_module {
    const char *version; // a module must come from the same build as the program
    // [main] Wakes the driver and describes the device. It builds no context.
    wj_status (*create)(int device, wj_module_host host, const wj_backend **backend, wj_error *error);
} wj_backend_module;

// The CPU back end has no state, so every engine shares this one.
extern const wj_backend wj_cpu_backend;
