#include "base/message.h"
#include "formats/axes_file.h"
#include "formats/names.h"
#include "plugins/builtin.h"
#include "plugins/io/write/writer.h"

#include <stdlib.h>
#include <string.h>

enum { KEEP_LAST, KEEP_ALL };
enum { SCALE_LINEAR = 1, COLORS_GREY = 1 };

static const wj_write_format *const formats[] = {&wj_write_csv, &wj_write_npy,   &wj_write_ply,
                                                 &wj_write_png, &wj_write_sigmf, &wj_write_svg,
                                                 &wj_write_tif, &wj_write_tiff,  NULL};

static const wj_param params[] = {
    [WJ_WRITE_FILE] = {"file", WJ_FILE_OUT, WJ_REQUIRED,
                       .help = "a .npy array, with its axes in a .json beside it, or a .csv, .ply, .png, "
                               ".sigmf-data, .svg or .tif"},
    [WJ_WRITE_KEEP] =
        {"keep", WJ_CHOICE, WJ_OPTIONAL, .choices = (const char *const[]){"last", "all", NULL},
         .help =
             "which frames; if left out, the last, but all of a table in a .csv or .svg, and all in SigMF"},
    [WJ_WRITE_SCALE] = {"scale", WJ_CHOICE, .choices = (const char *const[]){"db", "linear", NULL},
                        .help = "of a picture's levels"},
    [WJ_WRITE_RANGE_DB] = {"range_db", WJ_NUMBER, 0, "dB", 1, 200, 50,
                           .help = "in a picture, the darkest level is this far below the peak"},
    [WJ_WRITE_COLORS] = {"colors", WJ_CHOICE, .choices = (const char *const[]){"heat", "grey", NULL},
                         .help = "of a picture"},
    [WJ_WRITE_HISTORY] = {"history", WJ_INTEGER, WJ_OPTIONAL, "frames", 1, WJ_MAX_PICTURE_SIDE,
                          .help =
                              "a waterfall or a table's figure shows the newest so many; all if left out"},
    [WJ_WRITE_TITLE] = {"title", WJ_TEXT, .help = "stands above the figure in an .svg"},
    [WJ_WRITE_SAVE] = {"save", WJ_MESSAGE, .help = "saves what has come so far"},
    [WJ_WRITE_DROPPED] = {"dropped", WJ_INTEGER, WJ_READOUT, "frames",
                          .help = "lost to a full or failing disk"},
    {0},
};

static bool keeps_all(const wj_node *node, const wj_value *values)
{
    const wj_writer *self = node->setup;
    const wj_value *keep = &values[WJ_WRITE_KEEP];
    return keep->given
               ? wj_count(keep) == KEEP_ALL
               : self->format == &wj_write_sigmf || (self->format->logs_tables && node->in_shape->columns);
}

// Whether a live run with these values makes a recording, and no mere view of the newest frames.
static bool records(const wj_node *node, const wj_value *values)
{
    const wj_writer *self = node->setup;
    return keeps_all(node, values) && !(self->most_places > 0 && values[WJ_WRITE_HISTORY].given);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_value *file = &values[WJ_WRITE_FILE];
    const wj_write_format *const *format = formats;
    while (*format && !wj_has_extension(file->text, (*format)->extension))
        format++;
    if (!*format)
        return wj_refuse(node, file,
                         "the name of %s must end in .csv, .npy, .ply, .png, .sigmf-data, .svg or .tif",
                         file->text);

    wj_writer *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->format = *format;
    snprintf(self->name, sizeof self->name, "%s", file->text);
    memcpy(self->path, self->name, sizeof self->path);
    self->keeps_all = keeps_all(node, values);
    self->style = (wj_picture_style){.is_linear = wj_count(&values[WJ_WRITE_SCALE]) == SCALE_LINEAR,
                                     .is_grey = wj_count(&values[WJ_WRITE_COLORS]) == COLORS_GREY,
                                     .range_db = wj_number(&values[WJ_WRITE_RANGE_DB])};
    if (self->format->has_axes_file) {
        char axes_path[PATH_MAX + 8];
        wj_axes_name(self->name, axes_path);
        WJ_TRY(wj_blame(node, file, node->host->declare_output(node, axes_path)));
    }
    WJ_TRY(wj_blame(node, file, wj_sync_configure(node)));
    if (self->format->configure)
        WJ_TRY(self->format->configure(node, values));
    self->is_recording = !node->offline && records(node, values);
    self->may_replace = !records(node, values) && !records(node, node->written);
    node->downloads_input = self->streams || !self->keeps_all;
    node->consumes_aside = !node->downloads_input;
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_writer *self = node->setup;
    if (self->streams)
        self->last_data = wj_allocate(node, WJ_MEMORY_TRANSFER, 1, WJ_WRITE_PIECE_BYTES);
    else if (!self->keeps_all)
        self->last_data = wj_allocate(node, WJ_MEMORY_LOCAL, 1, wj_shape_bytes(node->in_shape));
    return node->error->status;
}

static void destroy(wj_node *node)
{
    wj_writer *self = node->setup;
    if (self) {
        wj_saving_discard(self);
        free(self->buffer);
        free(self->moves.items);
    }
}

static wj_write_frame frame_of(const wj_shape *shape, const wj_batch *batch, size_t i)
{
    return (wj_write_frame){(const char *)batch->data + i * wj_shape_bytes(shape),
                            shape->columns ? batch->details[i].rows : 0, batch->stamps[i],
                            batch->details ? batch->details[i] : (wj_details){0}};
}

// Dropped frames keep their places. A source that starts over is appended.
static size_t place_of(const wj_writer *self, wj_stamp stamp)
{
    const int64_t dropped = self->count > 0 ? stamp.index - self->newest.index - 1 : 0;
    return self->count + (dropped > 0 ? (size_t)dropped : 0);
}

// Whether the frame belongs in a recording's next file: after a long gap, or when a waterfall is full.
static bool starts_next_file(const wj_writer *self, wj_stamp stamp)
{
    const size_t place = place_of(self, stamp);
    const bool follows_gap = place > self->count && stamp.time_s - self->newest.time_s > WJ_MAX_GAP_S;
    return self->is_recording && self->has_name && self->needs_new_name &&
           (follows_gap || (self->most_places > 0 && place >= self->most_places));
}

static wj_status keep_frame(wj_node *node, const wj_batch *batch, size_t i)
{
    wj_writer *self = node->setup;
    const wj_stamp stamp = batch->stamps[i];
    const wj_write_frame frame = frame_of(node->in_shape, batch, i);
    if (starts_next_file(self, stamp))
        wj_saving_end_file(node);
    const size_t place = place_of(self, stamp);
    WJ_TRY(wj_saving_put(node, &frame, place));
    if (place == 0) {
        self->first_index = stamp.index;
        self->first_time_s = stamp.time_s;
        self->has_unsaved_axes = self->format->has_axes_file;
    }
    self->newest = stamp;
    return WJ_OK;
}

// Live, every frame tries the disk again.
static wj_status keep_all(wj_node *node, const wj_batch *batch)
{
    wj_writer *self = node->setup;
    wj_saving_check_file(node);
    for (size_t i = 0; i < batch->count; i++) {
        const wj_status status = keep_frame(node, batch, i);
        if (node->offline && status != WJ_OK)
            return status;
        self->dropped += status != WJ_OK;
        wj_saving_warn(node, &self->puts_fail, status);
    }
    wj_publish(node->host->readout(node, WJ_WRITE_DROPPED), (double)self->dropped);
    return WJ_OK;
}

static wj_status keep_last(wj_node *node, const wj_batch *batch)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const size_t bytes = wj_shape_bytes(shape);
    self->last = frame_of(shape, batch, batch->count - 1);
    if (self->streams)
        return wj_saving_put(node, &self->last, 0);
    self->count = 0; // if the device fails now, there is no whole frame to save
    WJ_TRY(node->host->download(node, self->last_data, self->last.data,
                                shape->columns ? bytes / shape->axes[0].count * self->last.rows : bytes));
    self->last.data = self->last_data;
    self->count = 1;
    return WJ_OK;
}

static void note_axes(wj_node *node, const wj_axis *axes)
{
    wj_writer *self = node->setup;
    bool are_new = !self->keeps_all; // a view's may have been moved away with it
    for (uint32_t i = 0; i < node->in_shape->rank; i++) {
        are_new |= axes[i].start != self->axes[i].start || axes[i].step != self->axes[i].step;
        self->axes[i] = axes[i];
    }
    self->has_unsaved_axes |= are_new && self->format->has_axes_file;
}

// Saves whatever is due. It is also what a reminder does.
static wj_status refresh(wj_node *node)
{
    const wj_writer *self = node->setup;
    if (self->count > 0 && (self->has_unsaved_frames || self->has_unsaved_axes))
        wj_saving_save_soon(node);
    return WJ_OK;
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    wj_writer *self = node->setup;
    self->has_had_frames = true;
    note_axes(node, batch->axes);
    WJ_TRY((self->keeps_all ? keep_all : keep_last)(node, batch));
    if (node->offline || self->count == 0)
        return WJ_OK;

    if (!self->keeps_all || !self->has_name) {
        self->has_unsaved_frames = true;
        wj_saving_save(node);
        return WJ_OK;
    }
    // A file that grows on the disk is made whole after every batch, so a kill takes nothing from it.
    self->has_unsaved_frames |= self->format->grows_in_memory || wj_saving_finish(node) != WJ_OK;
    node->error->status = WJ_OK; // the save will meet that failure again, and report it
    return refresh(node);
}

static wj_status receive(wj_node *node, size_t row, const double *numbers)
{
    (void)row, (void)numbers;
    wj_writer *self = node->setup;
    self->saves_fail = false; // whoever asks should hear of a failure
    if (!self->has_had_frames) {
        node->host->warn(node, "no frame has come yet, so %s was not written", self->path);
    } else if (!self->keeps_all || self->count > 0) {
        self->has_unsaved_frames = true;
        self->has_unsaved_axes = self->format->has_axes_file;
        wj_saving_save(node);
    }
    return WJ_OK;
}

static wj_status flush(wj_node *node)
{
    wj_writer *self = node->setup;
    if (!node->offline) {
        if (!self->has_had_frames)
            node->host->warn(node, "no frame came, so %s was not written", self->path);
        wj_saving_end_file(node);
        return WJ_OK;
    }
    if (self->count == 0)
        return wj_fail(node->error, WJ_BAD_INPUT, "the input gave no frame, so %s was not written",
                       self->path);
    WJ_TRY(wj_saving_finish(node));
    return self->format->has_axes_file ? wj_axes_write(node) : WJ_OK;
}

// Live, the files have their names already, and what is left is to own up to a loss.
static wj_status report_losses(wj_node *node)
{
    wj_writer *self = node->setup;
    const uint64_t dropped = self->dropped - self->dropped_before;
    const bool has_lost_file = self->has_lost_file;
    self->dropped_before = self->dropped;
    self->has_lost_file = false;
    if (dropped > 0)
        return wj_fail(node->error, WJ_FAILED, "the disk did not take %s",
                       wj_say_count(dropped, "frame").text);
    return has_lost_file ? wj_fail(node->error, WJ_FAILED, "%s was not saved", self->path) : WJ_OK;
}

static wj_status publish(wj_node *node)
{
    wj_writer *self = node->setup;
    if (!node->offline)
        return report_losses(node);
    self->count = 0;
    if (self->sync_file.open)
        WJ_TRY(wj_output_finish(&self->sync_file, WJ_OK, node->error));
    if (self->file.open) {
        WJ_TRY(wj_output_finish(&self->file, WJ_OK, node->error));
        WJ_TRY(wj_sync_remove_stale(node));
    }
    return self->axes_file.open ? wj_axes_publish(node) : WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "write",
                            .create = create,
                            .consume = consume,
                            .flush = flush,
                            .publish = publish,
                            .receive = receive,
                            .refresh = refresh};

const wj_plugin wj_write_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "write",
    .summary = "Saves frames as arrays, tables, pictures or figures",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_NONE,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = destroy,
    .example = "pulses: {plugin: frame, length: 64}\n"
               "save: {plugin: write, file: pulses.npy}",
};
