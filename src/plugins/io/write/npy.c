// Arrays, with their axes in a .json beside them.
#include "formats/npy.h"
#include "plugins/io/write/writer.h"

// Dropped frames leave zeros, so that the others keep their places. Tables follow each other without gaps.
static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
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
    return wj_npy_write_header(&self->file, shape->element, shape->rank + counts_frames, dims, node->error);
}

const wj_write_format wj_write_npy = {
    .extension = ".npy", .has_axes_file = true, .put = put, .finish = finish};
