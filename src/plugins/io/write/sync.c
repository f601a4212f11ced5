// The file that keeps the edges and times of frames that were cut by a sync.
#include "base/message.h"
#include "formats/sigmf.h"
#include "formats/sync_file.h"
#include "plugins/io/write/writer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_array(const wj_writer *self)
{
    return self->format->most_synced_axes > 0 && self->format != &wj_write_sigmf;
}

// An array's lies beside the file itself, wherever a link to that is.
static void name_sync(const wj_writer *self, const char *frames, char path[PATH_MAX + 8])
{
    char real[PATH_MAX];
    if (is_array(self))
        snprintf(path, PATH_MAX + 8, "%s" WJ_SYNC_SUFFIX,
                 wj_output_resolve(frames, real, &(wj_error){0}) == WJ_OK ? real : frames);
    else
        wj_sigmf_name(frames, WJ_SIGMF_SYNC, path);
}

wj_status wj_sync_configure(wj_node *node)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    self->keeps_sync = shape->has_sync && self->keeps_all && !shape->columns && shape->element != WJ_INT64 &&
                       shape->rank > 0 && shape->rank <= self->format->most_synced_axes &&
                       !(is_array(self) && wj_is_stream(self->name));
    if (!self->keeps_sync)
        return WJ_OK;
    char path[PATH_MAX + 8];
    name_sync(self, self->name, path);
    return node->host->declare_output(node, path);
}

wj_status wj_sync_put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    if (!self->sync_file.open) {
        char path[PATH_MAX + 8];
        name_sync(self, self->path, path);
        WJ_TRY(wj_output_open(&self->sync_file, path, node->error));
    }
    const wj_axis *last = &self->axes[node->in_shape->rank - 1];
    const wj_array_sync_record record = {
        {frame->stamp.time_s, frame->details.ramp_s, frame->details.period_s, frame->details.edge},
        strcmp(last->unit, "s") == 0 && last->step > 0 ? 1 / last->step : 0,
        is_array(self) ? wj_sync_digest(frame->data, wj_shape_bytes(node->in_shape)) : 0};
    const size_t bytes = is_array(self) ? sizeof record : sizeof record.sync;
    return wj_output_write_at(&self->sync_file, &record, bytes, place * bytes, node->error);
}

static wj_status remove_file(wj_node *node, const char *path)
{
    if (wj_file_stamp(path) == 0 || unlink(path) == 0)
        return WJ_OK;
    return wj_fail(node->error, WJ_FAILED, "cannot remove %s: %s", path, strerror(errno));
}

wj_status wj_sync_reveal(wj_node *node)
{
    wj_writer *self = node->setup;
    wj_output *file = &self->sync_file;
    if (!file->open)
        return WJ_OK;
    if (self->has_name || !self->needs_new_name)
        return wj_output_reveal(file, node->error);

    char path[PATH_MAX + 8];
    name_sync(self, self->path, path);
    if (!file->revealed) {
        if (is_array(self)) // no array has this name, so such a file is left over
            WJ_TRY(remove_file(node, path));
        return wj_output_reveal_as_new(file, path, node->error);
    }
    // The frames did not get their name at the last try, and may now have another.
    if (rename(file->path, path) != 0)
        return wj_fail(node->error, WJ_FAILED, "cannot write %s: %s", path, strerror(errno));
    return wj_output_resolve(path, file->path, node->error);
}

wj_status wj_sync_remove_stale(wj_node *node)
{
    const wj_writer *self = node->setup;
    if (!is_array(self) || self->keeps_sync)
        return WJ_OK;
    char path[PATH_MAX + 8];
    name_sync(self, self->path, path);
    return remove_file(node, path);
}
