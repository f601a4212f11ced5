// Blocking copies between host memory and the device.
//
// Ordinary host memory goes through pinned buffers of our own, in turns, so that the driver only ever sees
// short asynchronous copies and holds no lock while we wait.
//
// A large upload of frames does not wait for the stream's earlier kernels, which may still read where it is
// going. It crosses the bus on another stream, into a staging slot on the device, and only the quick copy
// from there takes its turn among the kernels. Beside the sound we leave that out, since the sound needs the
// bus too.
#include "module.h"

#include <string.h>

enum { TURNS = WJ_BOUNCE_TURNS, LEAST_STAGED_BYTES = 64 << 10 };
enum { SMALL_PIECE_BYTES = 1 << 20, LARGE_PIECE_BYTES = 4 << 20 };
enum { STAGING_SHARE = 256 }; // the slots take about one part in so many of the device's memory

static wj_bounce *bounce_of(const wj_backend *self, const wj_stream *stream)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    int role = 0;
    while (role < WJ_ROLE_COUNT - 1 && cuda->streams[role] != (cudaStream_t)stream)
        role++;
    return &cuda->bounces[role];
}

static wj_status make_events(cudaEvent_t *events, size_t count, unsigned flags, wj_error *error)
{
    for (size_t i = 0; i < count; i++)
        WJ_TRY(wj_cuda(cudaEventCreateWithFlags(&events[i], cudaEventDisableTiming | flags), "make an event",
                       error));
    return WJ_OK;
}

static void free_events(const wj_backend *self, cudaEvent_t *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wj_cuda_complain(self, cudaEventDestroy(events[i]), "free an event");
}

wj_status wj_cuda_transfer_open(const wj_backend *self, wj_error *error)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    for (int role = 0; role < WJ_ROLE_COUNT; role++) {
        wj_bounce *each = &cuda->bounces[role];
        each->piece_bytes = role == WJ_ROLE_FRAMES ? LARGE_PIECE_BYTES : SMALL_PIECE_BYTES;
        // A copy takes microseconds, and is worth spinning for. A stream may take much longer.
        WJ_TRY(make_events(each->copied, TURNS, 0, error));
        WJ_TRY(make_events(&each->idle, 1, cudaEventBlockingSync, error));
        WJ_TRY(
            wj_cuda(cudaHostAlloc((void **)&each->buffers, TURNS * each->piece_bytes, cudaHostAllocDefault),
                    "pin host memory", error));
    }
    wj_staging *staging = &cuda->staging;
    const size_t slots = self->capacity / STAGING_SHARE / LARGE_PIECE_BYTES;
    staging->count = slots < TURNS ? TURNS : slots > WJ_STAGING_SLOTS ? WJ_STAGING_SLOTS : slots;
    WJ_TRY(
        wj_cuda(cudaStreamCreateWithFlags(&staging->stream, cudaStreamNonBlocking), "make a stream", error));
    WJ_TRY(make_events(staging->emptied, staging->count, 0, error));
    return make_events(cuda->marks, WJ_MARKS, cudaEventBlockingSync, error);
}

void wj_cuda_transfer_close(const wj_backend *self)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    for (wj_bounce *each = cuda->bounces; each < cuda->bounces + WJ_ROLE_COUNT; each++) {
        free_events(self, each->copied, TURNS);
        free_events(self, &each->idle, 1);
        wj_cuda_complain(self, cudaFreeHost(each->buffers), "unpin memory");
    }
    if (cuda->staging.slots)
        wj_cuda_release(self, false, cuda->staging.slots);
    free_events(self, cuda->staging.emptied, cuda->staging.count);
    free_events(self, cuda->marks, WJ_MARKS);
    wj_cuda_complain(self, cudaStreamDestroy(cuda->staging.stream), "free a stream");
}

static size_t piece_at(const wj_bounce *via, size_t bytes, size_t at)
{
    return bytes - at < via->piece_bytes ? bytes - at : via->piece_bytes;
}

static char *buffer_of(const wj_bounce *via, size_t turn)
{
    return via->buffers + turn * via->piece_bytes;
}

static wj_status enqueue(cudaStream_t stream, void *to, const void *from, size_t bytes, cudaEvent_t copied,
                         wj_error *error)
{
    WJ_TRY(wj_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy", error));
    return wj_cuda(cudaEventRecord(copied, stream), "copy", error);
}

// Does what `enqueue` does, by way of the next staging slot. The first use makes the slots.
static wj_status stage(wj_cuda_state *cuda, cudaStream_t stream, void *to, const void *from, size_t bytes,
                       cudaEvent_t copied, wj_error *error)
{
    wj_staging *staging = &cuda->staging;
    if (!staging->slots)
        WJ_TRY(wj_cuda(cudaMallocFromPoolAsync((void **)&staging->slots, staging->count * LARGE_PIECE_BYTES,
                                               cuda->pool, staging->stream),
                       "allocate", error));
    const size_t turn = staging->turn++ % staging->count;
    char *slot = staging->slots + turn * LARGE_PIECE_BYTES;
    WJ_TRY(wj_cuda(cudaStreamWaitEvent(staging->stream, staging->emptied[turn], 0), "upload", error));
    WJ_TRY(enqueue(staging->stream, slot, from, bytes, copied, error));
    WJ_TRY(wj_cuda(cudaStreamWaitEvent(stream, copied, 0), "upload", error));
    return enqueue(stream, to, slot, bytes, staging->emptied[turn], error);
}

// Small copies are not worth the question.
static wj_status find_if_pinned(const void *memory, size_t bytes, bool *is_pinned, wj_error *error)
{
    struct cudaPointerAttributes attributes = {.type = cudaMemoryTypeUnregistered};
    if (bytes >= LEAST_STAGED_BYTES)
        WJ_TRY(wj_cuda(cudaPointerGetAttributes(&attributes, memory), "look at host memory", error));
    *is_pinned = attributes.type == cudaMemoryTypeHost;
    return WJ_OK;
}

wj_status wj_cuda_upload(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                         wj_error *error)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    wj_bounce *via = bounce_of(self, stream);
    const bool is_staged = via == &cuda->bounces[WJ_ROLE_FRAMES] && bytes >= LEAST_STAGED_BYTES;
    bool is_pinned = false;
    WJ_TRY(find_if_pinned(from, bytes, &is_pinned, error));
    cudaEvent_t copied = NULL;
    for (size_t at = 0; at < bytes; at += via->piece_bytes) {
        const size_t turn = via->turn++ % TURNS, piece = piece_at(via, bytes, at);
        const char *source = (const char *)from + at;
        copied = via->copied[turn];
        WJ_TRY(wj_cuda(cudaEventSynchronize(copied), "upload", error));
        if (!is_pinned)
            source = cuda->host.copy(buffer_of(via, turn), source, piece);
        WJ_TRY(is_staged ? stage(cuda, (cudaStream_t)stream, (char *)to + at, source, piece, copied, error)
                         : enqueue((cudaStream_t)stream, (char *)to + at, source, piece, copied, error));
    }
    return is_pinned ? wj_cuda(cudaEventSynchronize(copied), "upload", error) : WJ_OK;
}

wj_status wj_cuda_download(const wj_backend *self, wj_stream *stream, void *to, const void *from,
                           size_t bytes, wj_error *error)
{
    const wj_bounce *via = bounce_of(self, stream);
    bool is_pinned = false;
    WJ_TRY(find_if_pinned(to, bytes, &is_pinned, error));
    if (is_pinned) {
        WJ_TRY(enqueue((cudaStream_t)stream, to, from, bytes, via->copied[0], error));
        return wj_cuda(cudaEventSynchronize(via->copied[0]), "download", error);
    }
    // Each round starts one piece and collects the one before it. An upload that still reads a buffer is done
    // by then, since the stream waits for it.
    const size_t pieces = (bytes + via->piece_bytes - 1) / via->piece_bytes;
    for (size_t i = 0, at = 0; i <= pieces; i++, at += via->piece_bytes) {
        if (i < pieces)
            WJ_TRY(enqueue((cudaStream_t)stream, buffer_of(via, i % TURNS), (const char *)from + at,
                           piece_at(via, bytes, at), via->copied[i % TURNS], error));
        if (i > 0) {
            const size_t turn = (i - 1) % TURNS, before = at - via->piece_bytes;
            WJ_TRY(wj_cuda(cudaEventSynchronize(via->copied[turn]), "download", error));
            wj_cuda_of(self)->host.copy((char *)to + before, buffer_of(via, turn),
                                        piece_at(via, bytes, before));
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

wj_status wj_cuda_mark(const wj_backend *self, wj_stream *stream, uint64_t *mark, wj_error *error)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    *mark = cuda->next_mark++;
    return wj_cuda(cudaEventRecord(cuda->marks[*mark % WJ_MARKS], (cudaStream_t)stream), "finish its work",
                   error);
}

// An event that has been used again stands for a later mark, and waiting for that does no harm.
wj_status wj_cuda_await_mark(const wj_backend *self, uint64_t mark, wj_error *error)
{
    WJ_TRY(wj_cuda(cudaSetDevice(wj_cuda_of(self)->device), "join the context", error));
    return wj_cuda(cudaEventSynchronize(wj_cuda_of(self)->marks[mark % WJ_MARKS]), "finish its work", error);
}
