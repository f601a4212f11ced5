// Blocking copies between ordinary host memory and the device. They go through pinned buffers of our own, in
// turns, so that the driver only ever sees short asynchronous copies and holds no lock while we wait.
#include "module.h"

#include <string.h>

enum { TURNS = WJ_BOUNCE_TURNS, BUFFER_BYTES = 1 << 20 };

static wj_bounce *bounce_of(const wj_backend *self, const wj_stream *stream)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    int role = 0;
    while (role < WJ_ROLE_COUNT - 1 && cuda->streams[role] != (cudaStream_t)stream)
        role++;
    return &cuda->bounces[role];
}

wj_status wj_cuda_transfer_open(const wj_backend *self, wj_error *error)
{
    wj_bounce *bounces = wj_cuda_of(self)->bounces;
    for (wj_bounce *each = bounces; each < bounces + WJ_ROLE_COUNT; each++) {
        // A copy takes microseconds, and is worth spinning for. A stream may take much longer.
        WJ_TRY(wj_cuda(cudaEventCreateWithFlags(&each->idle, cudaEventDisableTiming | cudaEventBlockingSync),
                       "make an event", error));
        for (size_t turn = 0; turn < TURNS; turn++) {
            WJ_TRY(wj_cuda(cudaEventCreateWithFlags(&each->copied[turn], cudaEventDisableTiming),
                           "make an event", error));
            WJ_TRY(wj_cuda_allocate(self, true, BUFFER_BYTES, (void **)&each->buffers[turn], error));
        }
    }
    return WJ_OK;
}

void wj_cuda_transfer_close(const wj_backend *self)
{
    wj_bounce *bounces = wj_cuda_of(self)->bounces;
    for (wj_bounce *each = bounces; each < bounces + WJ_ROLE_COUNT; each++) {
        wj_cuda_complain(self, cudaEventDestroy(each->idle), "free an event");
        for (size_t turn = 0; turn < TURNS; turn++)
            wj_cuda_complain(self, cudaEventDestroy(each->copied[turn]), "free an event");
    }
}

static size_t piece_bytes(size_t bytes, size_t at)
{
    return bytes - at < BUFFER_BYTES ? bytes - at : BUFFER_BYTES;
}

static wj_status enqueue(wj_stream *stream, void *to, const void *from, size_t bytes, cudaEvent_t copied,
                         wj_error *error)
{
    WJ_TRY(wj_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, (cudaStream_t)stream), "copy", error));
    return wj_cuda(cudaEventRecord(copied, (cudaStream_t)stream), "copy", error);
}

wj_status wj_cuda_upload(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                         wj_error *error)
{
    wj_bounce *via = bounce_of(self, stream);
    for (size_t at = 0; at < bytes; at += BUFFER_BYTES) {
        const size_t turn = via->turn++ % TURNS, piece = piece_bytes(bytes, at);
        WJ_TRY(wj_cuda(cudaEventSynchronize(via->copied[turn]), "upload", error));
        memcpy(via->buffers[turn], (const char *)from + at, piece);
        WJ_TRY(enqueue(stream, (char *)to + at, via->buffers[turn], piece, via->copied[turn], error));
    }
    return WJ_OK;
}

wj_status wj_cuda_download(const wj_backend *self, wj_stream *stream, void *to, const void *from,
                           size_t bytes, wj_error *error)
{
    wj_bounce *via = bounce_of(self, stream);
    const size_t pieces = (bytes + BUFFER_BYTES - 1) / BUFFER_BYTES;
    // Each round starts one piece and collects the one before it.
    for (size_t i = 0; i <= pieces; i++) {
        if (i < pieces)
            WJ_TRY(enqueue(stream, via->buffers[i % TURNS], (const char *)from + i * BUFFER_BYTES,
                           piece_bytes(bytes, i * BUFFER_BYTES), via->copied[i % TURNS], error));
        if (i > 0) {
            const size_t turn = (i - 1) % TURNS, at = (i - 1) * BUFFER_BYTES;
            WJ_TRY(wj_cuda(cudaEventSynchronize(via->copied[turn]), "download", error));
            memcpy((char *)to + at, via->buffers[turn], piece_bytes(bytes, at));
        }
    }
    return WJ_OK;
}

wj_status wj_cuda_wait(const wj_backend *self, wj_stream *stream, wj_error *error)
{
    cudaEvent_t idle = bounce_of(self, stream)->idle;
    WJ_TRY(wj_cuda(cudaEventRecord(idle, (cudaStream_t)stream), "finish its work", error));
    return wj_cuda(cudaEventSynchronize(idle), "finish its work", error);
}
