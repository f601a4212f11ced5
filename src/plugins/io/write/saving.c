// The file of `write`: how frames get into it, which name it takes, and what a failing disk does to it.
#include "base/clock.h"
#include "base/message.h"
#include "formats/names.h"
#include "formats/sigmf.h"
#include "plugins/io/write/writer.h"

#include <string.h>

void wj_saving_discard(wj_writer *self)
{
    wj_output_discard(&self->file);
    wj_output_discard(&self->axes_file);
    wj_output_discard(&self->sync_file);
}

// SigMF's metadata may be all that there is of a recording under that name, since it can name another
// dataset.
static bool has_foreign_metadata(const wj_writer *self)
{
    if (self->format != &wj_write_sigmf)
        return false;
    char meta[PATH_MAX], sync[PATH_MAX];
    wj_sigmf_name(self->path, WJ_SIGMF_META, meta);
    wj_sigmf_name(self->path, WJ_SIGMF_SYNC, sync);
    return wj_file_stamp(meta) != 0 || wj_file_stamp(sync) != 0;
}

// A recording replaces no file, even once OSC has turned it into a view. A view replaces no recording of this
// run. Either then keeps the name that it got.
static wj_status choose_name(wj_node *node)
{
    wj_writer *self = node->setup;
    if (node->offline || self->has_name)
        return WJ_OK;
    self->needs_new_name = self->may_replace ? wj_name_is_recorded(self->name) : !wj_is_stream(self->name);
    self->number = self->last_deleted + 1;
    for (; self->needs_new_name; self->number++) {
        WJ_TRY(wj_name_find_free(self->name, &self->number, self->path, node->error));
        if (!has_foreign_metadata(self))
            break;
    }
    return WJ_OK;
}

static wj_status open_file(wj_node *node)
{
    wj_writer *self = node->setup;
    if (self->file.open)
        return WJ_OK;
    WJ_TRY(choose_name(node));
    return wj_output_open(&self->file, self->path, node->error);
}

// The sync goes first, here and with each frame, so that a kill leaves no frame without it.
static wj_status reveal(wj_node *node)
{
    wj_writer *self = node->setup;
    if (self->has_name) {
        WJ_TRY(wj_sync_reveal(node));
        return wj_output_reveal(&self->file, node->error);
    }
    if (self->needs_new_name)
        WJ_TRY(choose_name(node)); // again, since a file may have come meanwhile
    WJ_TRY(wj_sync_reveal(node));
    WJ_TRY(self->needs_new_name ? wj_output_reveal_as_new(&self->file, self->path, node->error)
                                : wj_output_reveal(&self->file, node->error));
    self->has_name = true;
    if (self->needs_new_name && strcmp(self->path, self->name) != 0)
        wj_log("writing to %s", self->path);
    if (self->needs_new_name && self->is_recording)
        WJ_TRY(wj_name_note_recording(self->file.path, node->error));
    return wj_sync_remove_stale(node);
}

wj_status wj_saving_put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    if (place == 0)
        self->rows = 0;
    if (!self->format->grows_in_memory)
        WJ_TRY(open_file(node));
    if (self->keeps_sync)
        WJ_TRY(wj_sync_put(node, frame, place));
    const uint64_t bytes = self->file.bytes;
    if (self->format->put(node, frame, place) != WJ_OK) {
        // Best effort: a pipe cannot be cut, and a header never counts the part that was written.
        if (self->file.open)
            (void)wj_output_cut(&self->file, bytes, &(wj_error){0});
        return node->error->status;
    }
    self->count = place + 1;
    self->rows += frame->rows;
    return WJ_OK;
}

wj_status wj_saving_finish(wj_node *node)
{
    wj_writer *self = node->setup;
    if (!self->keeps_all && !self->streams)
        WJ_TRY(wj_saving_put(node, &self->last, 0));
    WJ_TRY(open_file(node));
    return self->format->finish ? self->format->finish(node) : WJ_OK;
}

void wj_saving_warn(wj_node *node, bool *is_failing, wj_status status)
{
    if (status != WJ_OK && !*is_failing)
        node->host->warn(node, "%s", node->error->message);
    *is_failing = status != WJ_OK;
    node->error->status = WJ_OK;
}

static wj_status save_frames(wj_node *node)
{
    WJ_TRY(wj_saving_finish(node));
    return reveal(node);
}

static wj_status save_axes(wj_node *node)
{
    WJ_TRY(wj_axes_write(node));
    return wj_axes_publish(node);
}

// A waterfall is written whole each time. A view gets a tenth of the thread's time for that at most. A
// recording must not fall a second behind, so only a slow disk holds it back.
static int64_t time_between_saves_ns(const wj_writer *self, int64_t took_ns)
{
    const int64_t usual_ns = WJ_NS_PER_S * 2 / 3;
    if (!self->is_recording)
        return WJ_NS_PER_S + 10 * took_ns;
    return 2 * took_ns > usual_ns ? 2 * took_ns : usual_ns;
}

void wj_saving_save(wj_node *node)
{
    wj_writer *self = node->setup;
    const int64_t start_ns = wj_now_ns();
    wj_status status = self->has_unsaved_frames ? save_frames(node) : WJ_OK;
    self->has_unsaved_frames = status != WJ_OK;
    if (status == WJ_OK && self->has_unsaved_axes)
        status = save_axes(node);
    self->has_unsaved_axes &= status != WJ_OK;
    wj_saving_warn(node, &self->saves_fail, status);
    if (!self->keeps_all || self->format->grows_in_memory)
        wj_output_discard(&self->file);
    wj_output_discard(&self->axes_file);

    self->next_save_ns = start_ns + time_between_saves_ns(self, wj_now_ns() - start_ns);
    if (status != WJ_OK)
        node->host->remind(node, 1);
}

void wj_saving_save_soon(wj_node *node)
{
    const wj_writer *self = node->setup;
    const double early_s = -wj_seconds_since(self->next_save_ns);
    if (early_s > 0)
        node->host->remind(node, early_s);
    else
        wj_saving_save(node);
}

void wj_saving_check_file(wj_node *node)
{
    wj_writer *self = node->setup;
    if (!self->is_recording || !self->has_name || !self->file.open || !wj_output_is_deleted(&self->file))
        return;
    node->host->warn(node, "%s has been deleted, so the recording goes on in the next file", self->path);
    self->last_deleted = self->number;
    self->count = 0; // there is nothing left to save
    wj_saving_end_file(node);
}

void wj_saving_end_file(wj_node *node)
{
    wj_writer *self = node->setup;
    self->has_unsaved_frames |= self->keeps_all; // a file that grew in view is not synced yet
    if (self->count > 0)
        wj_saving_save(node);
    self->has_lost_file |= self->count > 0 && self->has_unsaved_frames;
    self->has_unsaved_frames = self->has_unsaved_axes = false;
    self->has_name &= !self->is_recording;
    self->count = 0;
    wj_saving_discard(self);
}
