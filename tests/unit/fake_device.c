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
    bool is_capturing;
};

fake_device fake;
static wj_stream streams[WJ_ROLE_COUNT];
static uint64_t done;

static void drain(wj_stream *stream)
{
    wj_error error;
    for (const job *each = stream->jobs; each < stream->jobs + stream->count; each++) {
        if (each->kind == COPY)
            memcpy(each->to, each->from, each->bytes);
        else if (each->kind == ZERO)
            memset(each->to, 0, each->bytes);
        else if (each->kind == GATHER)
            (void)wj_cpu_backend.gather(NULL, &each->gather, &error);
        else if (each->kind == OUTLET)
            (void)wj_cpu_backend.outlet(NULL, &each->outlet, &error);
        else if (each->kind == BLEND)
            (void)wj_cpu_backend.blend(NULL, &each->blend, &error);
        else if (each->kind == COUNT)
            ++*(uint64_t *)each->to;
        else
            (void)each->half->process(each->node, &each->block);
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
    if (!stream->is_capturing && !(fake.is_stalled && stream == &streams[WJ_ROLE_SIGNAL]))
        drain(stream);
    return WJ_OK;
}

static wj_status attach(const wj_backend *self, wj_role role, wj_stream **stream, wj_error *error)
{
    (void)self, (void)error;
    *stream = &streams[role];
    return WJ_OK;
}

static wj_status copy(const wj_backend *self, wj_stream *stream, void *to, const void *from, size_t bytes,
                      wj_error *error)
{
    (void)self, (void)error;
    return enqueue(stream, (job){.kind = COPY, .to = to, .from = from, .bytes = bytes});
}

static wj_status zero(const wj_backend *self, wj_stream *stream, void *memory, size_t bytes, wj_error *error)
{
    (void)self, (void)error;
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

static wj_status begin_capture(const wj_backend *self, wj_stream *stream, wj_error *error)
{
    (void)self, (void)error;
    stream->is_capturing = true;
    return WJ_OK;
}

static wj_status end_capture(const wj_backend *self, wj_stream *stream, wj_captured_graph **captured,
                             wj_error *error)
{
    (void)self;
    wj_stream *kept = malloc(sizeof *kept);
    if (kept)
        *kept = *stream;
    stream->count = 0;
    stream->is_capturing = false;
    *captured = (wj_captured_graph *)kept;
    return kept ? WJ_OK : wj_fail(error, WJ_NO_MEMORY, "out of memory");
}

static void free_captured(const wj_backend *self, wj_captured_graph *captured)
{
    (void)self;
    free(captured);
}

static wj_fused_process *find_fused(const wj_half *half)
{
    (void)half;
    return NULL;
}

static wj_done_flag done_flag(const wj_backend *self)
{
    (void)self;
    return (wj_done_flag){&done};
}

static void launch(const wj_captured_graph *captured)
{
    const wj_stream *kept = (const wj_stream *)captured;
    for (size_t i = 0; kept && i < kept->count; i++)
        (void)enqueue(&streams[WJ_ROLE_SIGNAL], kept->jobs[i]);
}

static wj_status submit(const wj_backend *self, const wj_segment *segment, const wj_position *position,
                        wj_error *error)
{
    (void)self, (void)position, (void)error;
    done = 0;
    fake.launches_in_period += !fake.is_waiting;
    fake.is_waiting = false;
    launch(segment->captured);
    launch(segment->after);
    return WJ_OK;
}

static wj_status poll_segment(const wj_backend *self, bool *is_done, wj_error *error)
{
    (void)self, (void)error;
    *is_done = done;
    return WJ_OK;
}

static wj_status wait_for_signals(const wj_backend *self, wj_error *error)
{
    (void)self, (void)error;
    fake_device_catch_up();
    return WJ_OK;
}

static wj_status check(const wj_backend *self, wj_error *error)
{
    (void)self;
    return fake.has_faulted ? wj_fail(error, WJ_FAILED, "the device has faulted") : WJ_OK;
}

static const char *find_launch_obstacle(const wj_captured_graph *captured)
{
    (void)captured;
    return NULL;
}

static wj_status launch_ahead(const wj_backend *self, double seconds, wj_error *error)
{
    (void)self, (void)seconds, (void)error;
    fake.is_waiting = true;
    return WJ_OK;
}

static wj_status cancel_launch(const wj_backend *self, wj_error *error)
{
    (void)self, (void)error;
    fake.is_waiting = false;
    return WJ_OK;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_half *half = node->in_channels ? wj_gain_plugin.cpu : wj_accumulator_plugin.cpu;
    return enqueue(node->stream, (job){.kind = PROCESS, .node = node, .half = half, .block = *block});
}

static const wj_half *find_half(const wj_backend *self, const wj_plugin *plugin)
{
    (void)self;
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
    static const wj_device_calls calls = {.begin_capture = begin_capture,
                                          .end_capture = end_capture,
                                          .free_captured = free_captured,
                                          .find_fused = find_fused,
                                          .done_flag = done_flag,
                                          .count_up = count_up,
                                          .wait_for_signals = wait_for_signals,
                                          .check = check,
                                          .enable_launch_ahead = cancel_launch,
                                          .find_launch_obstacle = find_launch_obstacle,
                                          .launch_ahead = launch_ahead,
                                          .cancel_launch = cancel_launch};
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
    backend.submit = submit;
    backend.poll = poll_segment;
    backend.device = &calls;
    return &backend;
}
