#include "plugins/io/stream/raw_file.h"

#include "base/message.h"
#include "base/pool.h"
#include "formats/sync_file.h"
#include "plugins/io/stream/reception.h"
#include "plugins/io/stream/sample_keys.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 20 };

// Bytes that lie in a row both in the file and in the stream that was recorded.
typedef struct run {
    uint64_t file_offset, stream_offset, bytes;
} run;

typedef struct raw_file {
    wj_intake intake;
    char path[PATH_MAX];
    int fd;
    uint64_t bytes;
    size_t frame_bytes;
    wj_sigmf meta;
    run *runs; // where the stream's offset falls, it has started over
    size_t run_count;
    char *chunk; // if there are several runs

    char sync_path[PATH_MAX];
    int sync_fd;
    size_t sync_run;     // of the frame that was emitted last
    uint64_t sync_after; // in the stream, where that frame ends
} raw_file;

// On the CPU, the nodes that follow need the cores more.
wj_status wj_prepare_reading_threads(const wj_node *node, uint32_t *threads, wj_error *error)
{
    wj_cpu cpu;
    WJ_TRY(wj_cpu_find(&cpu, error));
    *threads = node->on_device ? wj_most_frame_threads(cpu, node->offline) : 1;
    return wj_pool_prepare(WJ_QUEUE_FRAMES, *threads, error);
}

static wj_status read_one_run(wj_node *node, wj_error *error)
{
    raw_file *self = node->setup;
    const size_t frames = self->runs->bytes / self->frame_bytes, batch = node->out_shape->max_batch;
    uint32_t threads = 1;
    WJ_TRY(wj_prepare_reading_threads(node, &threads, error));
    for (size_t next = 0, count = 0; next < frames; next += count) {
        void *room = NULL;
        count = wj_intake_claim(&self->intake, frames - next < batch ? frames - next : batch, true, &room);
        if (count == 0)
            break;
        WJ_TRY(wj_input_read_shared(self->fd, self->path, room, count * self->frame_bytes,
                                    self->runs->file_offset + next * self->frame_bytes, threads, error));
        const uint64_t index = self->runs->stream_offset / self->frame_bytes + next;
        wj_intake_commit(&self->intake, count,
                         (wj_stamp){(int64_t)index, (double)index * node->out_shape->interval_s});
    }
    return WJ_OK;
}

static wj_status read_runs(wj_node *node, wj_error *error)
{
    raw_file *self = node->setup;
    wj_assembler assembler = wj_assembler_for_intake(node, true);
    for (const run *each = self->runs; each < self->runs + self->run_count; each++) {
        if (each == self->runs || each->stream_offset < assembler.position)
            wj_assembler_begin(&assembler, each->stream_offset);
        for (uint64_t done = 0; done < each->bytes && !wj_intake_is_stopping(&self->intake);
             done += CHUNK_BYTES) {
            const size_t bytes = each->bytes - done < CHUNK_BYTES ? each->bytes - done : CHUNK_BYTES;
            WJ_TRY(wj_input_read(self->fd, self->path, self->chunk, bytes, each->file_offset + done, error));
            wj_assembler_put(&assembler, each->stream_offset + done, self->chunk, bytes);
        }
    }
    return WJ_OK;
}

static void close_file(wj_node *node)
{
    raw_file *self = node->setup;
    free(self->meta.captures);
    if (self->fd >= 0)
        close(self->fd);
    if (self->sync_fd >= 0)
        close(self->sync_fd);
}

static wj_status make_setup(wj_node *node)
{
    raw_file *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->intake.close = close_file;
    self->fd = self->sync_fd = -1;
    return WJ_OK;
}

static wj_status open_samples(wj_node *node, size_t most_runs)
{
    raw_file *self = node->setup;
    self->frame_bytes = wj_samples_bytes(&self->intake.samples, wj_shape_elements(node->out_shape));
    self->runs = wj_allocate(node, WJ_MEMORY_HOST, most_runs, sizeof *self->runs);
    WJ_TRY(node->error->status);
    return wj_input_open(self->path, &self->fd, &self->bytes, node->error);
}

static wj_status count_frames(wj_node *node, const wj_value *file)
{
    raw_file *self = node->setup;
    const run none = {0}, *last = self->run_count > 0 ? &self->runs[self->run_count - 1] : &none;
    const uint64_t rest = (last->stream_offset + last->bytes) % self->frame_bytes;
    uint64_t bytes = 0;
    for (size_t i = 0; i < self->run_count; i++)
        bytes += self->runs[i].bytes;
    if (bytes < self->frame_bytes)
        return wj_refuse(node, file, "%s has %s of samples, and one frame takes %zu", self->path,
                         wj_say_count(bytes, "byte").text, self->frame_bytes);
    if (rest > 0)
        node->host->warn(node, "%s ends in the middle of a frame, so its last %s left out; is 'shape' right?",
                         self->path, wj_say_left_out(rest).text);
    const bool is_one_run = self->run_count == 1 && last->stream_offset % self->frame_bytes == 0;
    self->intake.fill = is_one_run ? read_one_run : read_runs;
    self->chunk = is_one_run ? NULL : wj_allocate(node, WJ_MEMORY_HOST, 1, CHUNK_BYTES);
    node->out_shape->scan.views = is_one_run && last->stream_offset == 0 ? bytes / self->frame_bytes : 0;
    node->out_shape->max_batch = wj_intake_batch(node, bytes / self->frame_bytes);
    return node->error->status;
}

wj_status wj_configure_raw_file(wj_node *node, const wj_value *file, const wj_value *keys)
{
    WJ_TRY(make_setup(node));
    raw_file *self = node->setup;
    snprintf(self->path, sizeof self->path, "%s", file->text);
    WJ_TRY(wj_read_sample_keys(node, keys, &self->intake.samples));
    WJ_TRY(wj_blame(node, file, open_samples(node, 1)));
    self->runs[self->run_count++] = (run){.bytes = self->bytes};
    return count_frames(node, file);
}

// The key names one of the recording's two files, and the other counts as named inside it.
static wj_status load_metadata(wj_node *node, const char *named)
{
    raw_file *self = node->setup;
    char meta_path[PATH_MAX], folder[PATH_MAX];
    wj_sigmf_name(named, WJ_SIGMF_META, meta_path);
    if (!wj_has_extension(named, WJ_SIGMF_META))
        WJ_TRY(node->host->declare_inner_input(node, named, meta_path));
    WJ_TRY(
        wj_sigmf_load(wj_has_extension(named, WJ_SIGMF_META) ? named : meta_path, &self->meta, node->error));
    const char *dataset = self->meta.dataset;
    wj_path_split(named, folder);
    if (*dataset)
        snprintf(self->path, sizeof self->path, "%s%s", *dataset == '/' || !strchr(named, '/') ? "" : folder,
                 dataset);
    else
        wj_sigmf_name(named, WJ_SIGMF_DATA, self->path);
    return strcmp(self->path, named) == 0 ? WJ_OK : node->host->declare_inner_input(node, named, self->path);
}

static bool have_same_axes(const wj_shape *a, const wj_shape *b)
{
    bool are_same = a->rank == b->rank;
    for (uint32_t i = 0; are_same && i < a->rank; i++)
        are_same = a->axes[i].count == b->axes[i].count;
    return are_same;
}

static wj_status describe_recording(wj_node *node, const wj_value *keys)
{
    raw_file *self = node->setup;
    const wj_sigmf *meta = &self->meta;
    wj_samples *samples = &self->intake.samples;
    wj_shape *shape = node->out_shape;
    if (keys[WJ_KEY_SHAPE].given || meta->shape.rank == 0)
        WJ_TRY(wj_read_shape_key(node, keys));
    if (meta->channels > 1 && shape->rank == 1)
        wj_set_plain_axes(shape, 2, (size_t[]){meta->channels, shape->axes->count});
    if (meta->channels > 1 && shape->axes[shape->rank - 2].count != meta->channels)
        return wj_refuse(node, &keys[WJ_KEY_SHAPE],
                         "the recording has %zu channels, so shape must end with [%zu, samples]",
                         meta->channels, meta->channels);
    if (meta->channels > 1 && wj_count(&keys[WJ_KEY_LAYOUT]) != WJ_LAYOUT_INTERLEAVED)
        return wj_refuse(node, &keys[WJ_KEY_LAYOUT],
                         "SigMF fixes the layout of a recording of several channels");
    if (shape->rank == 0 || have_same_axes(shape, &meta->shape))
        *shape = meta->shape;
    else if (meta->sample_hz > 0)
        shape->axes[shape->rank - 1] =
            (wj_axis){"time", "s", 0, 1 / meta->sample_hz, shape->axes[shape->rank - 1].count};
    *samples = (wj_samples){meta->part, meta->is_complex};
    WJ_TRY(wj_read_order_and_times(node, keys, samples));
    samples->layout = meta->channels > 1 ? WJ_LAYOUT_BY_SAMPLE : samples->layout;
    return WJ_OK;
}

static void add_run(raw_file *self, run added)
{
    run *last = self->runs + self->run_count - (self->run_count > 0);
    if (self->run_count > 0 && last->file_offset + last->bytes == added.file_offset &&
        last->stream_offset + last->bytes == added.stream_offset)
        last->bytes += added.bytes;
    else if (added.bytes > 0)
        self->runs[self->run_count++] = added;
}

// How many samples another program has lost before this capture.
static uint64_t count_missing(const wj_sigmf_capture *capture, size_t sample_bytes)
{
    const wj_sigmf_capture *before = capture - 1;
    const int64_t missing =
        capture->global_index - before->global_index - (int64_t)(capture->start - before->start);
    const bool is_known = capture->global_index >= 0 && before->global_index >= 0;
    return is_known && missing > 0 && (uint64_t)missing <= WJ_MAX_GAP_BYTES / sample_bytes ? (uint64_t)missing
                                                                                           : 0;
}

// Frames of the shape that we wrote get their indices back. Any others count from the file's first sample.
static wj_status list_runs(wj_node *node)
{
    raw_file *self = node->setup;
    const wj_sigmf *meta = &self->meta;
    const size_t sample_bytes = wj_samples_bytes(&self->intake.samples, meta->channels);
    const bool is_ours = have_same_axes(node->out_shape, &meta->shape);
    const uint64_t end = self->bytes > meta->trailing_bytes ? self->bytes - meta->trailing_bytes : 0;
    uint64_t headers = 0, missing = 0;
    for (size_t i = 0; i < meta->capture_count; i++) {
        const wj_sigmf_capture *capture = &meta->captures[i];
        const uint64_t start = i > 0 ? capture->start : 0;
        headers += capture->header_bytes;
        if (headers > end || capture->start > (end - headers) / sample_bytes)
            return wj_fail(node->error, WJ_BAD_INPUT, "%s is cut short: it ends before its capture %zu",
                           self->path, i + 1);
        missing += i > 0 && !is_ours ? count_missing(capture, sample_bytes) : 0;
        const uint64_t place =
            is_ours && capture->global_index >= 0 ? (uint64_t)capture->global_index : start + missing;
        const uint64_t left = end - headers - start * sample_bytes;
        const bool is_last = i + 1 == meta->capture_count || capture[1].start - start > left / sample_bytes;
        if (!is_ours || !capture->is_dropped)
            add_run(self, (run){headers + start * sample_bytes, place * sample_bytes,
                                is_last ? left : (capture[1].start - start) * sample_bytes});
    }
    if (missing > 0)
        node->host->warn(node, "%s lacks %s between its captures, which leave gaps", self->path,
                         wj_say_count(missing, "sample").text);
    return WJ_OK;
}

// Frames are emitted in the order of the runs.
static wj_status read_sync(wj_node *node, wj_stamp *stamp, wj_details *details)
{
    raw_file *self = node->setup;
    const uint64_t offset = (uint64_t)stamp->index * self->frame_bytes;
    const run *at = &self->runs[self->sync_run];
    while (offset < self->sync_after || offset - at->stream_offset >= at->bytes) {
        if (self->sync_run + 1 == self->run_count)
            return wj_fail(node->error, WJ_BAD_INPUT, "the captures of %s do not hold whole frames",
                           self->path);
        at = &self->runs[++self->sync_run];
        self->sync_after = at->stream_offset;
    }
    self->sync_after = offset + self->frame_bytes;

    const uint64_t place = (at->file_offset + offset - at->stream_offset) / self->frame_bytes;
    double time_s = 0;
    WJ_TRY(wj_sync_read(self->sync_fd, self->sync_path, place * sizeof(wj_sync_record), &time_s, details,
                        node->error));
    if (node->out_shape->interval_s == 0)
        stamp->time_s = time_s;
    return WJ_OK;
}

static wj_status open_sync(wj_node *node, const char *named)
{
    raw_file *self = node->setup;
    uint64_t bytes = 0;
    self->intake.annotate = read_sync;
    wj_sigmf_name(named, WJ_SIGMF_SYNC, self->sync_path);
    WJ_TRY(node->host->declare_inner_input(node, named, self->sync_path));
    return wj_input_open(self->sync_path, &self->sync_fd, &bytes, node->error);
}

wj_status wj_configure_sigmf(wj_node *node, const wj_value *file, const wj_value *keys)
{
    WJ_TRY(make_setup(node));
    const raw_file *self = node->setup;
    if (keys[WJ_KEY_FORMAT].given)
        return wj_refuse(node, &keys[WJ_KEY_FORMAT],
                         "a SigMF recording names its own format, so leave the key out");
    WJ_TRY(wj_blame(node, file, load_metadata(node, file->text)));
    WJ_TRY(describe_recording(node, keys));
    WJ_TRY(wj_blame(node, file, open_samples(node, self->meta.capture_count)));
    WJ_TRY(wj_blame(node, file, list_runs(node)));
    if (node->out_shape->has_sync)
        WJ_TRY(wj_blame(node, file, open_sync(node, file->text)));
    return count_frames(node, file);
}
