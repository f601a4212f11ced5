// The plugin interface of warpjack. It is C11, compiles as C++ and CUDA, and needs no CUDA header.
//
// A plugin is a descriptor with a CPU half and, optionally, a CUDA half of the same name. Each function's
// comment names the thread that calls it:
//
//   loader    builds graphs. It may allocate, read files and take its time.
//   control   owns the parameter values. It may compute, but not allocate through the host or block.
//   process   JACK's real-time thread. It may not allocate, lock, log, touch a file or wait.
//   frame     runs the frame lane. It may block and use files, and keeps its kernels short.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include <warpjack/frame.h>
#include <warpjack/midi.h>
#include <warpjack/node.h>
#include <warpjack/param.h>
#include <warpjack/status.h>

#define WJ_API_VERSION 1
#define WJ_MAX_CHANNELS (1 << 20)

// Real transforms whose size is a power of two in this range can be planned without interrupting the sound.
#define WJ_MIN_SIGNAL_FFT 32
#define WJ_MAX_SIGNAL_FFT 16384

// Marks a function that runs on the process thread.
#define WJ_REALTIME

// Marks maths that both halves compile.
#ifdef __CUDACC__
#define WJ_INLINE static inline __host__ __device__
#else
#define WJ_INLINE static inline
#endif

typedef enum wj_port { WJ_PORT_NONE, WJ_PORT_SIGNAL, WJ_PORT_FRAMES } wj_port;

// One period of a signal node. All pointers are to local memory, and `in` never overlaps `out`.
typedef struct wj_block {
    const float *in; // [in_channels][period]
    float *out;      // [out_channels][period], to be written whole
    const void *coefficients;
    const uint64_t *clock;     // this period's number; a node may start at any
    uint32_t frames;           // the period; less for a node that makes frames, where the stream ends
    uint32_t frames_in_stream; // in a CPU half: how many of them come before the stream's end
    uint32_t latency_frames;   // in a CPU half: how far `in` lags behind the preset's input
    uint64_t frames_missed;    // in a CPU half: the time lost just before this block, as while JACK was away
    // These are for `process` alone, and not for `after`.
    const wj_midi *midi_in;        // NULL unless the node `takes_midi`
    wj_midi *midi_out;             // NULL unless it `makes_midi`; it starts empty
    const wj_transport *transport; // in a CPU half
} wj_block;

// Only the functions that fit the plugin's ports are called, and those marked optional may be NULL.
typedef struct wj_half {
    size_t size;      // of this struct, which grows at its end
    const char *name; // the plugin's

    // [loader] Optional. Allocates all that the half will ever need. The host keeps `values`.
    wj_status (*create)(wj_node *node, const wj_value *values);

    // [process] Computes one period.
    // A CUDA half is instead called on the loader, while `node->stream` is being captured, and what it
    // enqueued is replayed for every period. So whatever changes must live in device memory.
    wj_status (*process)(wj_node *node, const wj_block *block);
    // [process] Optional. The same, once the period's output is delivered: for work toward later periods.
    wj_status (*after)(wj_node *node, const wj_block *block);

    // [frame] A source emits its next frames, or returns WJ_NOT_YET or WJ_END.
    wj_status (*produce)(wj_node *node);
    // [frame] Takes a batch, and emits any number of frames.
    wj_status (*consume)(wj_node *node, const wj_batch *batch);
    // [frame] Optional. The input has ended: emit or save what is held. Live, it is also called after a
    // failure, to save what can be saved.
    wj_status (*flush)(wj_node *node);
    // [frame, loader] Optional. Gives the files that `flush` finished their names. A render calls it only
    // once everything else has succeeded. More frames may follow, and are then a new input. Live, a failure
    // means that data was lost, and the run exits with 1.
    wj_status (*publish)(wj_node *node);
    // [frame] Takes the message in a row of the table, with a number for each of its fields. It may emit.
    wj_status (*receive)(wj_node *node, size_t row, const double *numbers);
    // [frame] Optional. `node->coefficients` have just changed, or a reminder is due. It may emit, even
    // after `flush`.
    wj_status (*refresh)(wj_node *node);
} wj_half;

enum wj_plugin_flags {
    // The CPU half of this frame plugin touches frames only through the host's services, so it can also run
    // where the frames are on a device.
    WJ_ANY_BACKEND = 1 << 0,
    // It guards what follows, so it cannot be bypassed unless its node says `locked: false`.
    WJ_PROTECTS = 1 << 1,
    // This frame plugin also takes a signal, as a frame `[channel][1]` for each sample.
    WJ_TAKES_SIGNALS = 1 << 2,
    // It records or measures what passes through, so its output need not go anywhere.
    WJ_OBSERVES = 1 << 3,
    // Allowed, and not needed: a locked node of any plugin binds the scenes of its run.
    WJ_BINDS_SCENES = 1 << 4,
    // Its CUDA half reads each input sample once, and not in `after`. So the input may be left in host
    // memory.
    WJ_READS_INPUT_ONCE = 1 << 5,
    // Whatever its values, each output carries only the input of the same number. So it cannot send a locked
    // node's output to another port.
    WJ_KEEPS_CHANNELS = 1 << 6,
    // Whatever its values, it treats all frequencies alike. So it cannot undo a locked filter.
    WJ_FLAT = 1 << 7,
    // It takes or makes MIDI, and has no channels. Its input is WJ_PORT_NONE, and its output WJ_PORT_SIGNAL.
    WJ_MIDI_ONLY = 1 << 8,
    // Leave it out: the host sets it on its own copy of a descriptor that does not come with warpjack.
    WJ_IS_OUTSIDE = 1 << 30,
};

typedef struct wj_plugin {
    uint32_t api_version; // WJ_API_VERSION
    size_t size;          // of this struct, which grows at its end
    const char *name;
    const char *summary;
    uint32_t flags;
    wj_port input, output;
    const wj_param *params;
    const wj_half *cpu;
    const wj_half *cuda; // leave it NULL: the host finds the CUDA half by name

    // [loader] Checks the keys against the input, reads files, and describes the output. There may be no
    // device yet. `values` has one entry a row, and is valid for this call; per-channel keys are not yet
    // spread over the channels.
    wj_status (*configure)(wj_node *node, const wj_value *values);
    // [loader, control] Needed with live keys. Turns values into `coefficient_bytes` of host memory, which
    // the host copies to `wj_block.coefficients` between two periods, or to `wj_node.coefficients` between
    // two batches. It finds there what it gave last, and may warn. It changes nothing that a half reads. With
    // it, `configure` must set `coefficient_bytes`.
    void (*derive)(const wj_node *node, const wj_value *values, void *coefficients);
    // [loader] Optional. Closes files and the like. Called whenever `configure` was, even if it failed.
    void (*destroy)(wj_node *node);

    // Optional. Lines of a preset's `nodes`, for two inputs, that end with a node of this plugin. Users are
    // shown them, and `warpjack plugins --validate` runs them.
    const char *example;
    // [loader] Optional, for a plugin that stands for a family, as `lv2` does. Its first key is a text that
    // names a member, and the member's descriptor takes the place of this one. It must last as long as the
    // process, and is checked as this one is. Its half may bear either name.
    wj_status (*find_member)(const char *name, const struct wj_plugin **member, wj_error *error);
    // [loader] Optional. For defaults that depend on `keys`: changes the numbers in `values` that are not
    // `given`.
    wj_status (*set_defaults)(const wj_value *keys, wj_value *values, wj_error *error);
} wj_plugin;

// A plugin outside warpjack is NAME.so, which defines the first of these, and optionally NAME.cuda.so, which
// defines the second.
__attribute__((visibility("default"))) extern const wj_plugin wj_plugin_entry;
__attribute__((visibility("default"))) extern const wj_half wj_cuda_entry;
#define WJ_PLUGIN_SYMBOL "wj_plugin_entry"
#define WJ_CUDA_SYMBOL "wj_cuda_entry"

// [any] Sets a readout.
WJ_INLINE void wj_publish(double *readout, double value)
{
#ifdef __CUDA_ARCH__
    *readout = value;
#else
    __atomic_store(readout, &value, __ATOMIC_RELAXED);
#endif
}

#ifdef __cplusplus
}
#endif
