// Arrays, with their axes in a .json beside them.
#include "formats/npy.h"
#include "plugins/io/write/writer.h"

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_writer *self = node->setup;
    if (wj_stamps_are_in(node->in_shape))
        self->own = wj_allocate(node, WJ_MEMORY_HOST, wj_shape_elements(node->in_shape), sizeof(double));
    self->streams = node->offline && !node->in_shape->columns && !self->keeps_sync &&
                    wj_shape_bytes(node->in_shape) > 2 * (size_t)WJ_WRITE_PIECE_BYTES;
    return node->error->status;
}

// A table that holds its frames' stamps is written in float64, by way of `own`.
static wj_status put_doubles(wj_node *node, const wj_write_frame *frame)
{
    wj_writer *self = node->setup;
    const size_t columns = node->in_shape->axes[1].count, row_bytes = columns * sizeof(double);
    double *cells = self->own;
    for (size_t cell = 0; cell < frame->rows * columns; cell++)
        if (!wj_stamps_find(node->in_shape, frame, cell, &cells[cell]))
            cells[cell] = ((const float *)frame->data)[cell];
    return wj_output_write_at(&self->file, cells, frame->rows * row_bytes,
                              WJ_NPY_HEADER_BYTES + self->rows * row_bytes, node->error);
}

// The frame lies where it was made, and the host never holds all of it.
static wj_status put_in_pieces(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    const size_t bytes = wj_shape_bytes(node->in_shape);
    for (size_t at = 0; at < bytes; at += WJ_WRITE_PIECE_BYTES) {
        const size_t piece = bytes - at < WJ_WRITE_PIECE_BYTES ? bytes - at : WJ_WRITE_PIECE_BYTES;
        WJ_TRY(node->host->download(node, self->last_data, (const char *)frame->data + at, piece));
        WJ_TRY(wj_output_write_large(&self->file, self->last_data, piece,
                                     WJ_NPY_HEADER_BYTES + place * bytes + at, node->error));
    }
    return WJ_OK;
}

// Dropped frames leave zeros, so that the others keep their places. Tables follow each other without gaps.
static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    if (self->own)
        return put_doubles(node, frame);
    if (self->keeps_all && !shape->columns)
        WJ_TRY(wj_axes_note_move(node, frame, place));
    if (self->streams)
        return put_in_pieces(node, frame, place);
    const size_t unit = wj_shape_bytes(shape) / (shape->columns ? shape->axes[0].count : 1);
    return wj_output_write_at(&self->file, frame->data, unit * (shape->columns ? frame->rows : 1),
                              WJ_NPY_HEADER_BYTES + unit * (shape->columns ? self->rows : place),
                              node->error);
}

static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const bool counts_frames = self->keeps_all && !shape->columns;
    size_t dims[WJ_ARRAY_MAX_RANK] = {self->count};
    for (size_t i = 0; i < shape->rank; i++)
        dims[counts_frames + i] = i == 0 && shape->columns ? self->rows : self->axes[i].count;
    return wj_npy_write_header(&self->file, self->own ? WJ_NPY_FLOAT64 : (wj_npy_type)shape->element,
                               shape->rank + counts_frames, dims, node->error);
}

const wj_write_format wj_write_npy = {.extension = ".npy",
                                      .has_axes_file = true,
                                      .most_synced_axes = WJ_MAX_AXES,
                                      .configure = configure,
                                      .put = put,
                                      .finish = finish};
