// A running plugin, and what the host does for it. Include <warpjack/plugin.h>, not this file.
#pragma once

#include <warpjack/frame.h>
#include <warpjack/param.h>
#include <warpjack/status.h>

typedef struct wj_node wj_node;
typedef struct wj_stream wj_stream; // a cudaStream_t in a CUDA half, NULL in a CPU half
typedef struct wj_fft wj_fft;

// "Local" memory is where the node's half computes: on the device for a CUDA half, else on the host.
typedef enum wj_memory {
    WJ_MEMORY_HOST,
    WJ_MEMORY_LOCAL,
    WJ_MEMORY_STATE,    // local, and zeroed again to reset the node: all zeros must mean "just started"
    WJ_MEMORY_TRANSFER, // on the host, for frames that are uploaded or downloaded: a render on a GPU pins it
} wj_memory;

// Transforms are out of place and not normalised. A real one has size / 2 + 1 bins.
typedef enum wj_fft_kind {
    WJ_FFT_REAL_FORWARD,
    WJ_FFT_REAL_INVERSE, // overwrites its input
    WJ_FFT_FORWARD,
    WJ_FFT_INVERSE,
} wj_fft_kind;

// A service that fails fills in the node's error, and from then on `allocate` and `plan_fft` give NULL. So
// ask for everything, then test `node->error->status` once. The host frees what is left with the node.
typedef struct wj_host {
    size_t size; // of this struct, which grows at its end

    // [configure, create] Zeroed and aligned to 64 bytes. `configure` may ask for host memory only.
    void *(*allocate)(wj_node *node, wj_memory memory, size_t count, size_t size);
    // [configure, create] Gives back memory that only loading needed.
    void (*release)(wj_node *node, void *memory);
    // [configure] Names a file that the node will write, beyond its WJ_FILE_OUT keys.
    wj_status (*declare_output)(wj_node *node, const char *path);
    // [create] Plans `batch` transforms of rows that lie back to back in memory from `allocate`.
    wj_fft *(*plan_fft)(wj_node *node, wj_fft_kind kind, size_t size, size_t batch);
    // [any, from create on] Where to `wj_publish` the readout in a row of the table. Both host and device
    // reach it. A per-channel readout has a place for each channel, and a record one for each field.
    // If the node has several `instances`, each field has that many places in a row.
    double *(*readout)(wj_node *node, size_t row);

    // [any, from create on] Runs or enqueues a planned batch on local memory.
    wj_status (*run_fft)(wj_node *node, wj_fft *fft, void *in, void *out);

    // [create, frame thread] Copies between host and local memory, in order with the node's stream. The
    // host memory is free for other use when they return.
    wj_status (*upload)(wj_node *node, void *local, const void *host, size_t bytes);
    wj_status (*download)(wj_node *node, void *host, const void *local, size_t bytes);
    // [create, frame thread] Returns once the node's stream is idle.
    wj_status (*wait)(wj_node *node);
    // [any but the process thread] Tells the user of something that does not stop the run.
    void (*warn)(wj_node *node, const char *format, ...) __attribute__((format(printf, 2, 3)));

    // [frame thread] Passes frames to the nodes that follow, which are done with them when it returns.
    wj_status (*emit)(wj_node *node, const wj_batch *batch);

    // [process] For a CPU half that turns a signal into frames: room for one frame, to be filled and then
    // committed. NULL means that the frame lane is behind; the host has counted the frame as dropped.
    void *(*claim_frame)(wj_node *node);
    void (*commit_frame)(wj_node *node, wj_stamp stamp);

    // [configure] Names a file that the node reads, beyond its WJ_FILE_IN keys, so that a change to it is
    // seen.
    wj_status (*declare_input)(wj_node *node, const char *path);
    // [process] Whether there is no deadline now, as in a render. Then wait for a disk rather than lose
    // samples.
    bool (*may_wait)(const wj_node *node);
    // [any] Says that what `configure` found no longer holds. Live, the host builds a new node in its place.
    void (*outdate)(wj_node *node);
    // [process] The details of the frame that has been claimed, zeroed, to be filled in before it is
    // committed. NULL unless the output `has_sync` or is a table.
    wj_details *(*claim_details)(wj_node *node);
    // [frame] Sends subscribers the message in a row of the table, which is a WJ_MESSAGE marked WJ_READOUT.
    void (*announce)(wj_node *node, size_t row, const double *numbers);
    // [process] Says that this period lacks what a worker of the node was to give. It then counts as late.
    void (*report_late_worker)(wj_node *node);
    // [configure] The rate of samples whose file states none: the one at which they first played, in this run
    // or in the state file, and otherwise the node's. `digest` stands for the file's content.
    double (*first_rate)(wj_node *node, uint64_t digest);
    // [frame thread] Has `refresh` called once after this long, though no frame may come.
    void (*remind)(wj_node *node, double seconds);
    // [any but the process thread] Like `warn`, for what the user should know though nothing is amiss.
    void (*inform)(wj_node *node, const char *format, ...) __attribute__((format(printf, 2, 3)));
    // [configure] As `declare_input`, for a file that is named inside another. `outer` is the file of the key
    // that led to it. Fails unless `path`, with all links followed, lies inside the folder of `outer` or that
    // of the run's first preset.
    wj_status (*declare_inner_input)(wj_node *node, const char *outer, const char *path);
    // [any] Has a source's `produce` called again, after it returned WJ_NOT_YET.
    void (*wake)(wj_node *node);
    // [any] Counts frames that a source has dropped because the frame lane was behind. Not in a child
    // process.
    void (*report_dropped)(wj_node *node, uint64_t frames);
} wj_host;

// The host owns this struct, which grows at its end.
struct wj_node {
    // Set by the host before `configure`.
    const wj_host *host;
    wj_error *error;
    double rate_hz;
    uint32_t period; // frames in every block
    bool on_device;  // the CUDA half will run
    bool offline;    // a render: nobody is watching the results yet
    uint32_t in_channels;
    const wj_shape *in_shape; // NULL unless the input is frames

    // Set by `configure`, and fixed from then on.
    uint32_t out_channels;    // starts as `in_channels`
    wj_shape *out_shape;      // starts as a copy of the input's, or as zeros
    uint32_t latency_frames;  // the host aligns other paths with it
    uint64_t tail_frames;     // only if it is linear: how long it may ring out after a scene change
    size_t coefficient_bytes; // what `derive` fills
    void *setup;              // the plugin's own: what `configure` found, for both halves

    void *state;             // the half's own, set by `create`
    wj_stream *stream;       // where the current call enqueues its work
    const wj_value *culprit; // the value that `error` is about, if any

    uint64_t length_frames;   // set by `configure` of a signal source that ends; a render ends with it
    const void *coefficients; // of a frame plugin: what `derive` gave last, in host memory

    // During `configure`: the `setup` of the node that this one replaces, if that called `outdate`; else
    // NULL. That node is still running.
    const void *outdated_setup;
    // During `configure`: the values as the preset's text has them, before OSC, `--set` or the state file.
    const wj_value *written;
    // During `configure`: the `setup` of the node that this one replaces, if that would have been kept but
    // for a new rate or period; else NULL. That node may still be running.
    const void *former_setup;

    // Set by `configure` of a signal node. Only a CPU half can make MIDI.
    bool takes_midi, makes_midi;
    // Set by `configure` of a plugin with WJ_PER_INSTANCE readouts: how many copies of itself it runs.
    uint32_t instances;

    // Only a built-in plugin's `configure` may set these, to host memory.
    const double *found_defaults; // for each row, the value of an optional live key that is not given, or NaN
    const double *output_places;  // x, y and z of each output's loudspeaker, which the page shows
    // Set by the host before `configure`: the size of the device's memory, or 0 for a CPU half.
    size_t device_bytes;
    // Set by `configure` of a frame plugin that runs on the CPU. Its batches then stay where they were made,
    // which may be a device, and it reads them only with `download`. That spares the host a large frame.
    bool downloads_input;
    // Or this, by one without an output or live keys. A render may then call `consume` on another thread, so
    // that the frame lane goes on meanwhile. There it may use no service but `readout`, `warn` and `inform`.
    bool consumes_aside;

    // Set by the host before `configure`: the node will be created but never run, so it need not take a port.
    // It is never set in a child process.
    bool is_only_checked;
    // Set by `configure` of a source of frames that would give the same ones if it were made anew, as from a
    // file. A load then starts it again if a node behind it is new, so that this one gets all the frames.
    bool can_start_again;

    // Only a built-in plugin's `configure` may set these: a file so far over full scale that the key
    // `gain_db` must make up for it, in host memory, and its peak. The host then lets that key go no higher.
    const char *loud_file;
    double loud_peak_db;
    // Or this: how long after its latency all but 0.1% of a sound has come out, as from a reverb or a late
    // filter.
    uint32_t late_frames;
    // Or this, if the node cannot play every value within a live key's range. [control] It gives the numbers
    // that play in the place of a row's, until its next call, or NULL if the row plays as it is set.
    const double *(*held_values)(const wj_node *node, const wj_value *values, size_t row);
};

static inline void *wj_allocate(wj_node *node, wj_memory memory, size_t count, size_t size)
{
    return node->host->allocate(node, memory, count, size);
}

// [frame] For a node that gives one frame for each that it takes: hands a batch to `step` in pieces that fit
// the output's `max_batch`.
static inline wj_status wj_in_pieces(wj_node *node, const wj_batch *batch,
                                     wj_status (*step)(wj_node *, const wj_batch *))
{
    const size_t most = node->out_shape->max_batch;
    for (size_t first = 0; first < batch->count; first += most) {
        const wj_batch piece = wj_batch_part(batch, node->in_shape, first, most);
        WJ_TRY(step(node, &piece));
    }
    return WJ_OK;
}

// Passes a status on. If it is a failure, the message will point at `value` in the preset.
static inline wj_status wj_blame(wj_node *node, const wj_value *value, wj_status status)
{
    if (status != WJ_OK)
        node->culprit = value;
    return status;
}

// Fails because of a value, with a message in the manner of printf.
#define wj_refuse(node, value, ...) wj_blame(node, value, wj_fail((node)->error, WJ_BAD_INPUT, __VA_ARGS__))
