// Arrays, with their axes in a .json beside them.
#include "formats/npy.h"
#include "base/message.h"
#include "plugins/io/write/writer.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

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

// NULL without memory.
static json_t *describe(const wj_shape *shape, const wj_axis *axes, size_t rank)
{
    json_t *root = json_pack("{s:[]}", "axes");
    int failed = shape->columns ? json_object_set_new(root, "columns", json_array()) : 0;
    for (const wj_axis *axis = axes; axis < axes + rank; axis++)
        failed |= json_array_append_new(json_object_get(root, "axes"),
                                        json_pack("{s:s, s:s, s:f, s:f}", "name", axis->name, "unit",
                                                  axis->unit, "start", axis->start, "step", axis->step));
    for (size_t i = 0; shape->columns && i < shape->axes[1].count; i++)
        failed |= json_array_append_new(json_object_get(root, "columns"), json_string(shape->columns[i]));
    if (failed)
        json_decref(root);
    return failed ? NULL : root;
}

static wj_status write_axes(wj_node *node, const wj_axis *axes, size_t rank)
{
    wj_writer *self = node->setup;
    wj_output_discard(&self->axes_file);
    WJ_TRY(wj_output_open(&self->axes_file, self->axes_path, node->error));
    json_t *root = describe(node->in_shape, axes, rank);
    char *text = root ? json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) : NULL;
    const wj_status status = text ? wj_output_append(&self->axes_file, text, strlen(text), node->error)
                                  : wj_out_of_memory(node->error);
    free(text);
    json_decref(root);
    return status;
}

// Puts the header before the frames, and the axes beside them.
static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const bool counts_frames = self->keeps_all && !shape->columns;
    wj_axis axes[WJ_NPY_MAX_RANK] = {{"frame", "", (double)self->first_index, 1, self->count}};
    memcpy(axes + counts_frames, self->axes, shape->rank * sizeof *axes);
    const size_t rank = shape->rank + counts_frames;
    size_t dims[WJ_NPY_MAX_RANK] = {0};
    for (size_t i = 0; i < rank; i++)
        dims[i] = i == 0 && shape->columns ? self->rows : axes[i].count;
    WJ_TRY(wj_npy_write_header(&self->file, shape->element, rank, dims, node->error));
    if (write_axes(node, axes, rank) == WJ_OK || node->offline || !self->keeps_all)
        return node->error->status;
    // A recording cannot be made again, so on a full disk it is kept without its axes.
    node->host->warn(node, "%s", node->error->message);
    wj_output_discard(&self->axes_file);
    return node->error->status = WJ_OK;
}

const wj_write_format wj_write_npy = {
    .extension = ".npy", .growth = WJ_GROWS_HIDDEN, .has_axes_file = true, .put = put, .finish = finish};
