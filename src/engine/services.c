// The host's side of wj_host.
#include "base/batch.h"
#include "base/message.h"
#include "engine/frame_lane.h"
#include "engine/instance.h"
#include "preset/params.h"

#include <string.h>

static wj_instance *instance_of(wj_node *node)
{
    return (wj_instance *)node;
}

static void *allocate(wj_node *node, wj_memory memory, size_t count, size_t size)
{
    wj_instance *self = instance_of(node);
    if (self->preset && memory != WJ_MEMORY_HOST)
        (void)wj_fail(node->error, WJ_FAILED, "the plugin asked for local memory in 'configure'");
    if (memory == WJ_MEMORY_TRANSFER)
        return wj_store_allocate_for_transfer(&self->store, self->engine->backend, node->offline, count, size,
                                              node->error);
    return wj_store_allocate(&self->store, memory == WJ_MEMORY_HOST ? &wj_cpu_backend : self->backend,
                             memory == WJ_MEMORY_STATE ? WJ_STORE_STATE : 0, count, size, node->error);
}

static void release(wj_node *node, void *memory)
{
    wj_store_release(&instance_of(node)->store, memory);
}

static wj_status declare(wj_instance *self, const char *path, bool written)
{
    if (!self->preset)
        return wj_fail(&self->error, WJ_FAILED, "the plugin declared a file outside 'configure'");
    const char *origin = wj_arena_print(&self->preset->arena, "the node %s", self->name);
    return origin ? wj_preset_use_file(self->preset, path, written, origin, &self->error)
                  : wj_out_of_memory(&self->error);
}

static wj_status declare_output(wj_node *node, const char *path)
{
    return declare(instance_of(node), path, true);
}

static wj_status declare_input(wj_node *node, const char *path)
{
    wj_instance *self = instance_of(node);
    WJ_TRY(declare(self, path, false));
    const size_t bytes = strlen(path) + 1;
    wj_file_use *use = wj_arena_allocate(&self->arena, 1, sizeof *use + bytes);
    if (!use)
        return wj_out_of_memory(node->error);
    *use = (wj_file_use){self->inputs, memcpy(use + 1, path, bytes), .stamp = self->preset->files->stamp};
    self->inputs = use;
    return WJ_OK;
}

static wj_status declare_inner_input(wj_node *node, const char *outer, const char *path)
{
    wj_preset *preset = instance_of(node)->preset;
    if (preset)
        WJ_TRY(wj_preset_admit_inner_file(preset, outer, path, node->error));
    return declare_input(node, path);
}

static wj_fft *plan_fft(wj_node *node, wj_fft_kind kind, size_t size, size_t batch)
{
    wj_instance *self = instance_of(node);
    if (size < 1 || batch < 1 || size > INT32_MAX / batch)
        (void)wj_fail(node->error, WJ_BAD_INPUT,
                      "%zu transforms of %zu points are past the limit of %d points", batch, size, INT32_MAX);
    if (node->on_device && node->error->status == WJ_OK)
        wj_engine_expect_fft(self->engine, kind, size);
    return wj_store_plan_fft(&self->store, self->backend, kind, size, batch, node->error);
}

static double *readout(wj_node *node, size_t row)
{
    return wj_instance_readout(instance_of(node), row);
}

WJ_REALTIME static wj_status run_fft(wj_node *node, wj_fft *fft, void *in, void *out)
{
    return instance_of(node)->backend->run_fft(node->stream, fft, in, out, node->error);
}

static wj_status upload(wj_node *node, void *local, const void *host, size_t bytes)
{
    return instance_of(node)->backend->upload(instance_of(node)->backend, node->stream, local, host, bytes,
                                              node->error);
}

static wj_status download(wj_node *node, void *host, const void *local, size_t bytes)
{
    const wj_instance *self = instance_of(node);
    if (node->downloads_input && self->input_backend)
        return self->input_backend->download(self->input_backend, self->lane->stream, host, local, bytes,
                                             node->error);
    return self->backend->download(self->backend, node->stream, host, local, bytes, node->error);
}

static wj_status wait_for_stream(wj_node *node)
{
    return instance_of(node)->backend->wait(instance_of(node)->backend, node->stream, node->error);
}

__attribute__((format(printf, 3, 0))) static void tell(wj_node *node, const char *prefix, const char *format,
                                                       va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    if (!instance_of(node)->engine->is_quiet)
        wj_log("%s%s: %s", prefix, instance_of(node)->name, text);
}

__attribute__((format(printf, 2, 3))) static void warn(wj_node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(node, "warning: ", format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 2, 3))) static void inform(wj_node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(node, "", format, arguments);
    va_end(arguments);
}

static wj_status emit(wj_node *node, const wj_batch *batch)
{
    const wj_instance *self = instance_of(node);
    WJ_TRY(wj_batch_check(&self->out_shape, batch, node->error));
    return wj_frame_lane_emit(self->lane, self->index, batch);
}

WJ_REALTIME static void *claim_frame(wj_node *node)
{
    wj_instance *self = instance_of(node);
    return wj_frame_ring_claim(&self->ring, self->engine);
}

WJ_REALTIME static void commit_frame(wj_node *node, wj_stamp stamp)
{
    wj_instance *self = instance_of(node);
    wj_frame_ring_commit(&self->ring, self->engine, stamp);
}

WJ_REALTIME static wj_details *claim_details(wj_node *node)
{
    return wj_frame_ring_details(&instance_of(node)->ring);
}

static void announce(wj_node *node, size_t row, const double *numbers)
{
    wj_instance *self = instance_of(node);
    const wj_param *fields = self->plugin->params[row].fields;
    if (!node->offline &&
        !wj_node_message_push(&self->outbox, row, numbers, fields ? wj_table_rows(fields) : 0))
        self->lost_messages++;
}

WJ_REALTIME static bool may_wait(const wj_node *node)
{
    return node->offline || ((const wj_instance *)node)->engine->lossless;
}

WJ_REALTIME static void outdate(wj_node *node)
{
    instance_of(node)->is_outdated = true;
    instance_of(node)->wants_successor = true;
}

WJ_REALTIME static void report_late_worker(wj_node *node)
{
    instance_of(node)->engine->worker_was_late = true;
}

static double first_rate(wj_node *node, uint64_t digest)
{
    wj_instance *self = instance_of(node);
    wj_rate_use *use = self->preset ? wj_arena_allocate(&self->arena, 1, sizeof *use) : NULL;
    if (!use) {
        (void)wj_fail(node->error, WJ_FAILED,
                      "out of memory, or the plugin asked for a rate outside 'configure'");
        return node->rate_hz;
    }
    *use =
        (wj_rate_use){self->rates, digest, wj_rates_find(self->preset->first_rates, digest, node->rate_hz)};
    self->rates = use;
    return use->rate_hz;
}

static void remind(wj_node *node, double seconds)
{
    wj_frame_lane_remind(instance_of(node)->lane, instance_of(node)->index, seconds);
}

static void wake(wj_node *node)
{
    sem_post(
        &instance_of(node)->engine->frames_waiting); // can only fail by overflow, when it is awake anyway
}

static void report_dropped(wj_node *node, uint64_t frames)
{
    instance_of(node)->engine->frames_dropped += frames;
}

const wj_host wj_host_services = {
    .size = sizeof(wj_host),
    .allocate = allocate,
    .release = release,
    .declare_output = declare_output,
    .plan_fft = plan_fft,
    .readout = readout,
    .run_fft = run_fft,
    .upload = upload,
    .download = download,
    .wait = wait_for_stream,
    .warn = warn,
    .emit = emit,
    .claim_frame = claim_frame,
    .commit_frame = commit_frame,
    .declare_input = declare_input,
    .may_wait = may_wait,
    .outdate = outdate,
    .claim_details = claim_details,
    .announce = announce,
    .report_late_worker = report_late_worker,
    .first_rate = first_rate,
    .remind = remind,
    .inform = inform,
    .declare_inner_input = declare_inner_input,
    .wake = wake,
    .report_dropped = report_dropped,
};
