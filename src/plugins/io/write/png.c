// Pictures: of one frame with two axes, of a volume's middle slice, or a waterfall with a row for each frame.
#include "base/message.h"
#include "plugins/io/write/writer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WATERFALL_PIXELS = 1 << 26 };
enum { SCALE_LINEAR = 1, COLORS_GREY = 1 };

// The values lie in the writer's `buffer`. Those of a waterfall are a ring, once it is full.
typedef struct canvas {
    wj_picture_style style;
    size_t room; // how many frames the buffer holds so far
    bool warns_when_full;
} canvas;

// Which axis of a frame runs up the picture.
static size_t upright_axis(const wj_shape *shape)
{
    return shape->rank == 3 ? 1 : 0;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const wj_value *file = &values[WJ_WRITE_FILE], *history = &values[WJ_WRITE_HISTORY];
    if (shape->columns)
        return wj_refuse(node, file, "a table makes no picture; write a .csv");
    if (self->keeps_all && shape->rank != 1)
        return wj_refuse(node, &values[WJ_WRITE_KEEP],
                         "a picture of all frames needs frames of one axis; write a .npy to keep all");
    if (!self->keeps_all && shape->rank < 2)
        return wj_refuse(node, file,
                         "a picture needs frames of two axes or three, or of one with 'keep: all'");
    if (shape->axes[upright_axis(shape)].count > WJ_MAX_PICTURE_SIDE ||
        shape->axes[shape->rank - 1].count > WJ_MAX_PICTURE_SIDE)
        return wj_refuse(node, file, "a picture's side is at most %d; write a .npy", WJ_MAX_PICTURE_SIDE);
    const size_t fitting = MAX_WATERFALL_PIXELS / shape->axes[0].count;
    if (history->given && wj_count(history) > fitting)
        return wj_refuse(node, history, "a waterfall this wide holds at most %zu frames", fitting);

    canvas *own = self->own = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *own);
    WJ_TRY(node->error->status);
    own->style = (wj_picture_style){.is_linear = wj_count(&values[WJ_WRITE_SCALE]) == SCALE_LINEAR,
                                    .is_grey = wj_count(&values[WJ_WRITE_COLORS]) == COLORS_GREY,
                                    .range_db = wj_number(&values[WJ_WRITE_RANGE_DB])};
    self->most_places = history->given                  ? wj_count(history)
                        : fitting < WJ_MAX_PICTURE_SIDE ? fitting
                                                        : WJ_MAX_PICTURE_SIDE;
    own->warns_when_full = !history->given;
    return WJ_OK;
}

static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    canvas *own = self->own;
    const wj_shape *shape = node->in_shape;
    const size_t slices = shape->rank == 3 ? shape->axes[0].count : 1;
    const size_t width = wj_shape_elements(shape) / slices, most = self->most_places;
    if (place >= own->room && own->room < most) {
        const size_t room = 2 * place < most ? 2 * place + 1 : most;
        void *grown = realloc(self->buffer, room * width * sizeof(float));
        if (!grown)
            return wj_out_of_memory(node->error);
        self->buffer = grown;
        own->room = room;
    }
    if (place >= most && own->warns_when_full) {
        node->host->warn(node, "%s shows only the newest %zu frames", self->path, most);
        own->warns_when_full = false;
    }
    float *values = self->buffer;
    for (size_t dropped = self->count; dropped < place && dropped < self->count + most; dropped++)
        memset(values + dropped % most * width, 0, width * sizeof *values);
    const char *middle = (const char *)frame->data + slices / 2 * (wj_shape_bytes(shape) / slices);
    wj_picture_values(shape->element, middle, width, values + place % most * width);
    return WJ_OK;
}

static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    const canvas *own = self->own;
    const wj_axis *up = &self->axes[upright_axis(node->in_shape)],
                  *across = &self->axes[node->in_shape->rank - 1];
    wj_picture picture = {self->buffer, up->count, across->count, 0, up->step < 0, across->step < 0};
    if (self->keeps_all) {
        picture.rows = self->count < self->most_places ? self->count : self->most_places;
        picture.first_row = self->count % picture.rows;
        picture.rows_fall = false;
    }
    return wj_picture_write(&self->file, &picture, own->style, node->error);
}

const wj_write_format wj_write_png = {
    .extension = ".png", .grows_in_memory = true, .configure = configure, .put = put, .finish = finish};
