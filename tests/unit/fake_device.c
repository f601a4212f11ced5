#include "fake_device.h"

#include "plugins/builtin.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 256 };

typedef struct job {
    enum { COPY, ZERO, GATHER, OUTLET, BLEND, COUNT, PROCESS } kind;
    void *to;
    const void *from;
    size_t bytes;
    wj_gather gather;
    wj_outlet outlet;
    wj_blend blend;
    wj_node *node;
    const wj_half *half;
    wj_block block;
} job;

struct wj_stream {
    job jobs[MAX_JOBS];
    size_t count;
    bool is_recording;
};

fake_device fake;
static wj_stream streams[WJ_ROLE_COUNT];

static void drain(wj_stream *stream)
{
    wj_error error;
    for (const job *each = stream->jobs; each < stream->jobs + stream->count; each++) {
        if (each->kind == COPY)
            memcpy(each->to, each->from, each->bytes);
        else if (each->kind == ZERO)
            memset(each->to, 0, each->bytes);
        else if (each->kind == GATHER)
            wj_cpu_backend.gather(NULL, &each->gather, &error);
        else if (each->kind == OUTLET)
            wj_cpu_backend.outlet(NULL, &each->outlet, &error);
        else if (each->kind == BLEND)
            wj_cpu_backend.blend(NULL, &each->blend, &error);
        else if (each->kind == COUNT)
            ++*(uint64_t *)each->to;
        else
            each->half->process(each->node, &each->block);
    }
    stream->count = 0;
}

void fake_device_catch_up(void)
{
    drain(&streams[WJ_ROLE_SIGNAL]);
}

static wj_status enqueue(wj_stream *stream, job work)
{
    if (stream->count == MAX_JOBS)
        abort();
    stream->jobs[stream->count++] = work;
    if (!stream->is_recording && !(fake.is_stalled && stream == &streams[WJ_ROLE_SIGNAL]))
        drain(stream);
    return WJ_OK;
}

static wj_status attach(wj_role role, wj_stream **stream, wj_error *error)
{
    (void)error;
    *stream = &streams[role];
    return WJ_OK;
}

static wj_status copy(wj_stream *stream, void *to, const void *from, size_t bytes, wj_error *error)
{
    (void)error;
    return enqueue(stream, (job){.kind = COPY, .to = to, .from = from, .bytes = bytes});
}

static wj_status zero(wj_stream *stream, void *memory, size_t bytes, wj_error *error)
{
    (void)error;
    return enqueue(stream, (job){.kind = ZERO, .to = memory, .bytes = bytes});
}

static wj_status gather(wj_stream *stream, const wj_gather *what, wj_error *error)
{
    (void)error;
    return enqueue(stream, (job){.kind = GATHER, .gather = *what});
}

static wj_status outlet(wj_stream *stream, const wj_outlet *what, wj_error *error)
{
    (void)error;
    return enqueue(stream, (job){.kind = OUTLET, .outlet = *what});
}

static wj_status blend(wj_stream *stream, const wj_blend *what, wj_error *error)
{
    (void)error;
    return enqueue(stream, (job){.kind = BLEND, .blend = *what});
}

static wj_status count_up(wj_stream *stream, uint64_t *counter, wj_error *error)
{
    (void)error;
    return enqueue(stream, (job){.kind = COUNT, .to = counter});
}

static wj_status begin_recording(wj_stream *stream, wj_error *error)
{
    (void)error;
    stream->is_recording = true;
    return WJ_OK;
}

static wj_status end_recording(wj_stream *stream, wj_recording **recording, wj_error *error)
{
    wj_stream *kept = malloc(sizeof *kept);
    if (kept)
        *kept = *stream;
    stream->count = 0;
    stream->is_recording = false;
    *recording = (wj_recording *)kept;
    return kept ? WJ_OK : wj_fail(error, WJ_NO_MEMORY, "out of memory");
}

static void free_recording(wj_recording *recording)
{
    free(recording);
}

static wj_status replay(wj_stream *stream, wj_recording *recording, wj_error *error)
{
    (void)error;
    const wj_stream *kept = (const wj_stream *)recording;
    fake.replays++;
    for (size_t i = 0; i < kept->count; i++)
        enqueue(stream, kept->jobs[i]);
    return WJ_OK;
}

static wj_status check(wj_stream *stream, wj_error *error)
{
    (void)stream;
    return fake.has_faulted ? wj_fail(error, WJ_FAILED, "the device has faulted") : WJ_OK;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_half *half = node->in_channels ? wj_gain_plugin.cpu : wj_accumulator_plugin.cpu;
    return enqueue(node->stream, (job){.kind = PROCESS, .node = node, .half = half, .block = *block});
}

static const wj_half *find_half(const wj_plugin *plugin)
{
    static wj_half halves[2];
    if (plugin != &wj_gain_plugin && plugin != &wj_accumulator_plugin)
        return NULL;
    wj_half *half = &halves[plugin == &wj_gain_plugin];
    *half = *plugin->cpu;
    half->process = process;
    return half;
}

const wj_backend *fake_device_backend(void)
{
    static wj_backend backend;
    fake = (fake_device){0};
    memset(streams, 0, sizeof streams);
    backend = wj_cpu_backend;
    backend.name = "fake";
    backend.is_device = true;
    backend.attach = attach;
    backend.find_half = find_half;
    backend.copy = copy;
    backend.zero = zero;
    backend.gather = gather;
    backend.outlet = outlet;
    backend.blend = blend;
    backend.count_up = count_up;
    backend.begin_recording = begin_recording;
    backend.end_recording = end_recording;
    backend.free_recording = free_recording;
    backend.replay = replay;
    backend.check = check;
    return &backend;
}
