// What the files of the CUDA back end share. Functions that take the back end are those of wj_backend.
#pragma once

#include "check.h"
#include "engine/backend.h"
#include "kernels/launch_gate.h"

enum { WJ_BOUNCE_TURNS = 2, WJ_STAGING_SLOTS = 64, WJ_MARKS = 128 };

// The pinned buffers that one stream's blocking copies go through.
typedef struct wj_bounce {
    char *buffers; // a piece for each turn
    size_t piece_bytes;
    cudaEvent_t copied[WJ_BOUNCE_TURNS];
    cudaEvent_t idle;
    size_t turn;
} wj_bounce;

// Where uploaded frames wait on the device until their stream is ready for them.
typedef struct wj_staging {
    cudaStream_t stream; // that fills the slots
    char *slots;
    cudaEvent_t emptied[WJ_STAGING_SLOTS];
    size_t count, turn;
} wj_staging;

struct wj_captured_graph {
    cudaGraphExec_t executable;
    bool is_for_gate;    // a kernel can launch it
    cudaError_t refusal; // why not
};

typedef enum wj_gate_state {
    WJ_GATE_ABSENT,    // the signal stream holds no gate that has yet to read its orders
    WJ_GATE_WAITING,   // it has been launched
    WJ_GATE_OPENED,    // and told to launch `submitted`
    WJ_GATE_CANCELLED, // or to launch nothing
} wj_gate_state;

// The signal stream. The loader sets it up, and then it is the process thread's.
typedef struct wj_launcher {
    wj_done_flag done_flag;
    wj_captured_graph *warm_up; // one small kernel, which a new process thread launches first
    uint64_t *warm_up_count;    // what that kernel writes to
    const wj_segment *submitted;
    wj_gate *gate; // pinned; NULL unless periods are launched ahead
    wj_captured_graph *gate_graph;
    wj_gate_state gate_state;
    size_t write_count; // in the gate's list
} wj_launcher;

typedef struct wj_cuda_state {
    wj_backend backend;
    int device;
    wj_module_host host;
    bool is_open;
    cudaStream_t streams[WJ_ROLE_COUNT];
    cudaMemPool_t pool;
    struct wj_parcel *parcels; // of pinned memory
    wj_bounce bounces[WJ_ROLE_COUNT];
    wj_staging staging;
    cudaEvent_t marks[WJ_MARKS];
    uint64_t next_mark;
    wj_launcher launcher;
} wj_cuda_state;

static inline wj_cuda_state *wj_cuda_of(const wj_backend *self)
{
    return self->state;
}

// For calls made while tearing down, which have nobody to return a failure to. After a fault every call fails
// alike, and the fault has been reported.
static inline void wj_cuda_complain(const wj_backend *self, cudaError_t code, const char *doing)
{
    wj_error error;
    if (code != cudaSuccess && cudaStreamQuery(wj_cuda_of(self)->streams[WJ_ROLE_LOADER]) != code &&
        wj_cuda(code, doing, &error) != WJ_OK)
        wj_cuda_of(self)->host.log("warning: %s", error.message);
}

// memory.c
wj_status wj_cuda_memory_open(const wj_backend *self, wj_error *error);
void wj_cuda_memory_close(const wj_backend *self);
wj_status wj_cuda_allocate(const wj_backend *self, bool shared, size_t bytes, void **memory, wj_error *error);
void wj_cuda_release(const wj_backend *self, bool shared, void *memory);

// transfer.c
wj_status wj_cuda_transfer_open(const wj_backend *self, wj_error *error);
void wj_cuda_transfer_close(const wj_backend *self);
wj_status wj_cuda_upload(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                         wj_error *error);
wj_status wj_cuda_download(const wj_backend *self, wj_stream *stream, void *to, const void *from,
                           size_t bytes, wj_error *error);
wj_status wj_cuda_wait(const wj_backend *self, wj_stream *stream, wj_error *error);
wj_status wj_cuda_mark(const wj_backend *self, wj_stream *stream, uint64_t *mark, wj_error *error);
wj_status wj_cuda_await_mark(const wj_backend *self, uint64_t mark, wj_error *error);

// fft.c
wj_status wj_cuda_plan_fft(const wj_backend *self, wj_fft_kind kind, size_t size, size_t batch, wj_fft **fft,
                           wj_error *error);
void wj_cuda_free_fft(const wj_backend *self, wj_fft *fft);
wj_status wj_cuda_run_fft(wj_stream *stream, wj_fft *fft, void *in, void *out, wj_error *error);

// capture.c
wj_status wj_cuda_begin_capture(const wj_backend *self, wj_stream *stream, wj_error *error);
wj_status wj_cuda_end_capture(const wj_backend *self, wj_stream *stream, wj_captured_graph **captured,
                              wj_error *error);
void wj_cuda_free_captured(const wj_backend *self, wj_captured_graph *captured);

// reserve.c
wj_status wj_cuda_reserve_for_sound(const wj_backend *self, wj_error *error);

// launcher.c
wj_status wj_cuda_launcher_open(const wj_backend *self, wj_error *error);
void wj_cuda_launcher_close(const wj_backend *self);
// The driver sets a thread up during its first launch, which should not be a period's.
wj_status wj_cuda_warm_up(const wj_backend *self, wj_error *error);
wj_status wj_cuda_copy(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                       wj_error *error);
wj_status wj_cuda_zero(const wj_backend *self, wj_stream *stream, void *memory, size_t bytes,
                       wj_error *error);
wj_status wj_cuda_submit(const wj_backend *self, const wj_segment *segment, const wj_position *position,
                         wj_error *error);
wj_status wj_cuda_poll(const wj_backend *self, bool *is_done, wj_error *error);
wj_status wj_cuda_check(const wj_backend *self, wj_error *error);
wj_status wj_cuda_enable_launch_ahead(const wj_backend *self, wj_error *error);
wj_status wj_cuda_launch_ahead(const wj_backend *self, double seconds, wj_error *error);
wj_status wj_cuda_cancel_launch(const wj_backend *self, wj_error *error);
