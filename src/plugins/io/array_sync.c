#include "plugins/io/array_sync.h"

#include "formats/sync_file.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double least_rate_hz = 1e-3, most_rate_hz = 1e15;

static bool find(const char *file, char path[PATH_MAX + 8])
{
    char real[PATH_MAX];
    if (!realpath(file, real))
        return false;
    snprintf(path, PATH_MAX + 8, "%s" WJ_SYNC_SUFFIX, real);
    return wj_file_stamp(path) != 0;
}

static wj_status refuse_others(const wj_array_sync *self, wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT,
                   "these are not the frames whose edges are in %s; delete that to read them without a sync",
                   self->path);
}

static wj_status check_folder(wj_array_sync *self, const wj_stack *stack, wj_error *error)
{
    for (size_t i = 0; i < stack->file_count; i++) {
        char file[PATH_MAX + NAME_MAX + 2];
        snprintf(file, sizeof file, "%s/%s", stack->folder, stack->files[i]->d_name);
        if (find(file, self->path))
            return wj_fail(error, WJ_BAD_INPUT,
                           "%s was cut by a sync, so read it alone, or delete %s to do without its edges",
                           file, self->path);
    }
    return WJ_OK;
}

static wj_status read_record(const wj_array_sync *self, size_t place, wj_array_sync_record *record,
                             wj_error *error)
{
    return wj_input_read(self->fd, self->path, record, sizeof *record, place * sizeof *record, error);
}

wj_status wj_array_sync_open(wj_array_sync *self, wj_node *node, const wj_stack *stack, const char *file)
{
    if (stack->files)
        return check_folder(self, stack, node->error);
    if (!find(file, self->path))
        return WJ_OK;
    uint64_t bytes = 0;
    wj_array_sync_record first;
    WJ_TRY(node->host->declare_inner_input(node, file, self->path));
    WJ_TRY(wj_input_open(self->path, &self->fd, &bytes, node->error));
    self->is_open = true;
    if (bytes / sizeof first < stack->dims[0]) // a kill or a full disk may leave more
        return refuse_others(self, node->error);
    WJ_TRY(read_record(self, 0, &first, node->error));
    self->sample_hz = first.sample_hz;
    if (first.sample_hz != 0 && !(first.sample_hz >= least_rate_hz && first.sample_hz <= most_rate_hz))
        return wj_fail(node->error, WJ_BAD_INPUT, "%s is not as warpjack writes it", self->path);

    wj_shape *shape = node->out_shape;
    wj_axis *last = &shape->axes[shape->rank - 1];
    shape->has_sync = true;
    if (first.sample_hz > 0)
        *last = (wj_axis){"time", "s", 0, 1 / first.sample_hz, last->count};
    return WJ_OK;
}

static bool is_zeros(const char *frame, size_t bytes)
{
    return frame[0] == 0 && memcmp(frame, frame + 1, bytes - 1) == 0;
}

wj_status wj_array_sync_commit(const wj_array_sync *self, wj_node *node, char *frames, size_t first,
                               size_t count, wj_error *error)
{
    wj_intake *intake = node->setup;
    const size_t bytes = wj_samples_bytes(&intake->samples, wj_shape_elements(node->out_shape));
    char *kept = frames;
    for (size_t from = 0, end = 0; from < count; from = ++end) {
        for (; end < count; end++) {
            wj_array_sync_record record;
            WJ_TRY(read_record(self, first + end, &record, error));
            if (record.digest != wj_sync_digest(frames + end * bytes, bytes))
                break;
        }
        if (end < count && !is_zeros(frames + end * bytes, bytes))
            return refuse_others(self, error);
        memmove(kept, frames + from * bytes, (end - from) * bytes);
        kept += (end - from) * bytes;
        const size_t index = first + from;
        wj_intake_commit(intake, end - from,
                         (wj_stamp){(int64_t)index, (double)index * node->out_shape->interval_s});
    }
    return WJ_OK;
}

// The sync was timed at the recorded rate, which the key `sample_hz` may have corrected.
wj_status wj_array_sync_annotate(const wj_array_sync *self, wj_node *node, wj_stamp *stamp,
                                 wj_details *details)
{
    const wj_shape *shape = node->out_shape;
    const double step_s = shape->axes[shape->rank - 1].step;
    const double stretch = self->sample_hz > 0 ? step_s / (1 / self->sample_hz) : 1;
    double time_s = 0;
    WJ_TRY(wj_sync_read(self->fd, self->path, (uint64_t)stamp->index * sizeof(wj_array_sync_record), &time_s,
                        details, node->error));
    details->ramp_s *= stretch;
    details->period_s *= stretch;
    if (shape->interval_s == 0)
        stamp->time_s = time_s * stretch;
    return WJ_OK;
}

void wj_array_sync_close(wj_array_sync *self)
{
    if (self->is_open)
        close(self->fd);
    self->is_open = false;
}
