// One running plugin with its memory and state. It knows nothing of its neighbours.
#pragma once

#include "engine/concealment.h"
#include "engine/frame_ring.h"
#include "engine/midi_delay.h"
#include "engine/midi_memory.h"
#include "engine/node_message.h"
#include "isolation/remote.h"
#include "preset/preset.h"
#include "preset/rates.h"

#define WJ_DERIVE_IS_STUCK "the plugin's 'derive' has not returned"

// What a graph is built for.
typedef struct wj_format {
    double rate_hz;
    uint32_t period;
    bool offline;
} wj_format;

static inline bool wj_formats_match(wj_format a, wj_format b)
{
    return a.rate_hz == b.rate_hz && a.period == b.period;
}

// How a signal node's coefficients and resets get to the process thread, whichever graph's queue they go by.
typedef struct wj_delivery {
    // The control thread's own.
    char *sent;        // the coefficients that it derived last
    size_t first, end; // the bytes of them that the node may lack
    uint64_t sent_serial;

    _Atomic uint64_t taken_serial;
    _Atomic uint64_t resets_asked, resets_taken;

    // The process thread's own, while it begins a period.
    const struct wj_command *newest;
    bool is_reset_due;
} wj_delivery;

// Who may touch a frame node's `derived`: the control thread, unless the frame thread is reading it.
typedef enum wj_update { WJ_NO_UPDATE, WJ_UPDATE_READY, WJ_UPDATE_BEING_READ } wj_update;

typedef struct wj_instance {
    wj_node node; // first, so that a service finds its instance
    char name[WJ_MAX_NAME_LENGTH + sizeof ".frames"];
    const wj_plugin *plugin;
    const wj_half *half;
    wj_remote *remote; // NULL unless it runs in a child process
    wj_engine *engine;
    const wj_backend *backend; // where the half runs
    unsigned references;       // loader: from graphs
    wj_store store;
    wj_error error;
    wj_shape in_shape, out_shape;

    float *output;                  // of a signal node
    wj_outlet outlet;               // of a signal node; each step fills in its `in`
    atomic_uint non_finite_periods; // times that it gave NaN or infinity, and was reset
    atomic_bool is_silenced;        // live: it failed in the signal lane, for the reason in `error`
    bool silence_was_logged;        // control thread
    bool passes_midi;               // process thread: it was bypassed in the last period
    bool ends_notes;                // process thread: those that it has made end with its next period
    atomic_bool is_stuck;           // in `derive`, which still reads the values of its preset
    const wj_node_spec *deriving;   // see derive.h
    size_t derived_bytes;           // the plugin's coefficients, and then the bypass
    void *coefficients;             // local; on the host for a node of the frame lane
    void *derived;                  // on the host: what `derive` gave last
    wj_delivery delivery;           // in the signal lane
    double *readouts;               // shared: see wj_instance_readout
    wj_frame_ring ring;             // of a node that makes frames from a signal

    wj_midi_stream midi_in, midi_out; // their `midi` is NULL unless it takes, or makes, MIDI
    wj_midi_delay *midi_delay;        // NULL unless it takes both MIDI and a signal
    wj_midi_recall midi_recall;       // its `memory` is NULL unless it takes MIDI
    wj_concealment concealment;       // of a child that is late, or has failed

    wj_file_use *inputs; // the files that it declared
    wj_rate_use *rates;  // the first rates that it asked for
    wj_arena arena;      // holds both lists, which may be too long for the store's linear search
    atomic_bool is_outdated, wants_successor;
    _Atomic wj_update update; // in the frame lane
    wj_ring inbox, outbox;    // of wj_node_message, if its table has such messages
    atomic_uint lost_messages;

    wj_preset *preset;                // while it is being configured
    struct wj_frame_lane *lane;       // while its frames flow
    size_t index;                     // in that lane's graph
    const wj_backend *input_backend;  // where the batches that it gets there lie
    struct wj_sink_queue *sink_queue; // NULL unless it consumes them on a thread of its own
    atomic_bool has_failed;           // live: that lane goes on without it
    int64_t reminder_ns;              // when it is due a `refresh`, in that lane or the next; else 0
    atomic_bool has_ended;            // a source that has given all its frames
} wj_instance;

extern const wj_host wj_host_services;

// What a new node is shown of the one that it replaces; see wj_node.
typedef struct wj_predecessor {
    const void *outdated_setup, *former_setup;
} wj_predecessor;

// [loader] Runs `configure`, which needs no context. Whatever the result, the caller releases `*instance`.
// `placement` is for an isolated node.
wj_status wj_instance_configure(wj_engine *engine, wj_format format, wj_preset *preset, wj_node_spec *spec,
                                uint32_t in_channels, const wj_shape *in_shape, wj_predecessor predecessor,
                                const wj_placement *placement, wj_instance **instance, wj_error *error);
// [loader] Allocates, loads and warms up.
wj_status wj_instance_create(wj_instance *instance, const wj_node_spec *spec, wj_error *error);
// [loader] Frees it with the last reference.
void wj_instance_release(wj_instance *instance);
// [loader, control] Fills `derived` from a node's values.
void wj_instance_derive(wj_instance *instance, const wj_node_spec *spec);

// [process] Whether a signal node on the host is to be bypassed.
bool wj_instance_is_bypassed(const wj_instance *instance);

static inline size_t wj_places_per_field(const wj_node *node)
{
    return node->instances > 1 ? node->instances : 1;
}

// [any] The places for a row's readouts: one for each channel or field, or else one.
double *wj_instance_readout(const wj_instance *instance, size_t row);
// [any] Passes on the result of a call into the plugin, adding who failed to `error`.
wj_status wj_instance_report(wj_instance *instance, wj_status status, wj_error *error);

static inline bool wj_reset_is_on_its_way(const wj_instance *instance)
{
    return instance->delivery.resets_taken < instance->delivery.resets_asked;
}

// Where the frames that it emits lie.
static inline const wj_backend *wj_output_backend(const wj_instance *instance)
{
    return instance->out_shape.is_on_host ? &wj_cpu_backend : instance->backend;
}

static inline bool wj_makes_frames_from_signal(const wj_plugin *plugin)
{
    return plugin->input == WJ_PORT_SIGNAL && plugin->output == WJ_PORT_FRAMES;
}

static inline bool wj_is_in_signal_lane(const wj_plugin *plugin)
{
    return plugin->input == WJ_PORT_SIGNAL || plugin->output == WJ_PORT_SIGNAL;
}
