// Pictures: of one frame with two axes, of several channels' summed power, of a volume's middle slice, or a
// waterfall with a row for each frame.
#include "base/message.h"
#include "plugins/io/write/writer.h"
#include "plugins/radar/channels.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each save writes the whole picture, so a live recording's is kept to what takes a fraction of a second.
enum { MAX_WATERFALL_PIXELS = 1 << 26, MAX_RECORDED_PIXELS = 1 << 21 };

// The values lie in the writer's `buffer`, where a picture of one frame counts as a single row. With
// `history`, a waterfall's rows are a ring. Without, a full one that cannot go on in the next file merges
// them.
typedef struct canvas {
    size_t width; // of a row
    size_t room;  // how many rows the buffer holds so far
    size_t frames_per_row, frames_per_row_told;
    float *newest;  // without `history`: a frame's values, on their way into a row
    float *channel; // of several that are summed: the values of one
    bool has_told_of_channels;
} canvas;

// Which axis of a frame runs up the picture.
static size_t upright_axis(const wj_shape *shape)
{
    return shape->rank == 3 ? 1 : 0;
}

static size_t slice_count(const wj_shape *shape)
{
    return shape->rank == 3 ? shape->axes[0].count : 1;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const wj_value *file = &values[WJ_WRITE_FILE], *history = &values[WJ_WRITE_HISTORY];
    if (shape->columns)
        return wj_refuse(node, file, "a table makes no picture; write a .csv or an .svg");
    if (self->keeps_all && shape->rank != 1)
        return wj_refuse(node, &values[WJ_WRITE_KEEP],
                         "a picture of all frames needs frames of one axis; write a .npy to keep all");
    if (!self->keeps_all && shape->rank < 2)
        return wj_refuse(node, file,
                         "a picture needs frames of two axes or three, or of one with 'keep: all'");
    if (shape->axes[upright_axis(shape)].count > WJ_MAX_PICTURE_SIDE ||
        shape->axes[shape->rank - 1].count > WJ_MAX_PICTURE_SIDE)
        return wj_refuse(node, file, "a picture's side is at most %d; write a .npy", WJ_MAX_PICTURE_SIDE);
    const size_t fitting =
        (node->offline || history->given ? MAX_WATERFALL_PIXELS : MAX_RECORDED_PIXELS) / shape->axes[0].count;
    if (history->given && wj_count(history) > fitting)
        return wj_refuse(node, history, "a waterfall this wide holds at most %zu frames", fitting);

    canvas *own = self->own = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *own);
    WJ_TRY(node->error->status);
    self->most_places = history->given                  ? wj_count(history)
                        : fitting < WJ_MAX_PICTURE_SIDE ? fitting
                                                        : WJ_MAX_PICTURE_SIDE;
    own->width = wj_shape_elements(shape) / slice_count(shape);
    if (self->keeps_all && !history->given)
        own->newest = wj_allocate(node, WJ_MEMORY_HOST, own->width, sizeof *own->newest);
    if (slice_count(shape) > 1 && wj_channel_axes(shape) > 0)
        own->channel = wj_allocate(node, WJ_MEMORY_HOST, own->width, sizeof *own->channel);
    return node->error->status;
}

// How many rows that many frames take.
static size_t rows_for(const canvas *own, size_t frames)
{
    return (frames + own->frames_per_row - 1) / own->frames_per_row;
}

static void keep_stronger(float *row, const float *other, size_t width)
{
    for (size_t i = 0; i < width; i++)
        row[i] = fabsf(other[i]) > fabsf(row[i]) ? other[i] : row[i];
}

static void merge_rows(canvas *own, float *values, size_t rows)
{
    for (size_t row = 1; row < rows; row++) {
        if (row % 2 == 0)
            memcpy(values + row / 2 * own->width, values + row * own->width, own->width * sizeof *values);
        else
            keep_stronger(values + row / 2 * own->width, values + row * own->width, own->width);
    }
    own->frames_per_row *= 2;
}

static void take_slice(const wj_shape *shape, const void *frame, size_t slice, float *values)
{
    const size_t slices = slice_count(shape);
    wj_picture_values(shape->element, (const char *)frame + slice * (wj_shape_bytes(shape) / slices),
                      wj_shape_elements(shape) / slices, values);
}

// Amplitudes stay amplitudes: they give the root of the sum.
static void sum_channels(const canvas *own, const wj_shape *shape, const void *frame, float *sums)
{
    take_slice(shape, frame, 0, sums);
    for (size_t channel = 1; channel < slice_count(shape); channel++) {
        take_slice(shape, frame, channel, own->channel);
        for (size_t i = 0; i < own->width; i++)
            sums[i] = fminf(shape->is_power ? sums[i] + own->channel[i] : hypotf(sums[i], own->channel[i]),
                            FLT_MAX);
    }
}

static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    canvas *own = self->own;
    const wj_shape *shape = node->in_shape;
    const size_t width = own->width, most = self->most_places;
    assert(most > 0);
    if (place >= own->room && own->room < most) {
        const size_t room = 2 * place < most ? 2 * place + 1 : most;
        void *grown = realloc(self->buffer, room * width * sizeof(float));
        if (!grown)
            return wj_out_of_memory(node->error);
        self->buffer = grown;
        own->room = room;
    }
    float *values = self->buffer;
    if (place == 0)
        own->frames_per_row = own->frames_per_row_told = 1;
    while (own->newest && rows_for(own, place + 1) > most)
        merge_rows(own, values, rows_for(own, self->count));

    // The rows that this frame begins: its own, and those of dropped frames.
    const size_t first = rows_for(own, self->count), end = rows_for(own, place + 1);
    float *row = values + (end - 1) % most * width;
    for (size_t begun = first; begun < end && begun < first + most; begun++)
        memset(values + begun % most * width, 0, width * sizeof *values);
    if (own->channel)
        sum_channels(own, shape, frame->data, row);
    else
        take_slice(shape, frame->data, slice_count(shape) / 2, own->newest ? own->newest : row);
    if (own->newest)
        keep_stronger(row, own->newest, width);
    return WJ_OK;
}

wj_picture wj_png_picture(wj_node *node, size_t *frames_per_row)
{
    wj_writer *self = node->setup;
    canvas *own = self->own;
    const wj_axis *up = &self->axes[upright_axis(node->in_shape)],
                  *across = &self->axes[node->in_shape->rank - 1];
    wj_picture picture = {self->buffer, up->count,        across->count,           0,
                          up->step < 0, across->step < 0, node->in_shape->is_power};
    if (self->keeps_all) {
        const size_t rows = rows_for(own, self->count);
        picture.rows = rows < self->most_places ? rows : self->most_places;
        picture.first_row = rows % picture.rows;
        picture.rows_fall = false;
    }
    if (own->frames_per_row != own->frames_per_row_told)
        node->host->warn(node, "%s has room for %zu rows, so each shows the strongest of %zu frames",
                         self->path, self->most_places, own->frames_per_row);
    own->frames_per_row_told = own->frames_per_row;
    if (own->channel && !own->has_told_of_channels)
        node->host->inform(node, "%s shows the summed power of %zu channels", self->path,
                           slice_count(node->in_shape));
    own->has_told_of_channels = true;
    *frames_per_row = own->frames_per_row;
    return picture;
}

static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    const wj_picture picture = wj_png_picture(node, &(size_t){0});
    return wj_picture_write(&self->file, &picture, self->style, node->error);
}

const wj_write_format wj_write_png = {
    .extension = ".png", .grows_in_memory = true, .configure = configure, .put = put, .finish = finish};
