// Point clouds in binary PLY: a vertex for each row of a table, with a float property for each column.
#include "plugins/io/write/writer.h"

#include <string.h>

enum { MAX_HEADER_BYTES = 4096, COUNT_DIGITS = 20 };

// A comment takes up what the count leaves, so the length never changes and rows can be written behind it.
// It is at least MAX_HEADER_BYTES if the text did not fit.
static size_t make_header(const wj_shape *shape, size_t rows, char text[MAX_HEADER_BYTES])
{
    const int padding = COUNT_DIGITS - snprintf(NULL, 0, "%zu", rows);
    size_t at = (size_t)snprintf(
        text, MAX_HEADER_BYTES,
        "ply\nformat binary_little_endian 1.0\ncomment %*swarpjack\nelement vertex %zu\n", padding, "", rows);
    for (size_t i = 0; i < shape->axes[1].count && at < MAX_HEADER_BYTES; i++)
        at += (size_t)snprintf(text + at, MAX_HEADER_BYTES - at, "property float %s\n", shape->columns[i]);
    return at < MAX_HEADER_BYTES ? at + (size_t)snprintf(text + at, MAX_HEADER_BYTES - at, "end_header\n")
                                 : at;
}

static bool has_column(const wj_shape *shape, const char *name)
{
    for (size_t i = 0; shape->columns && i < shape->axes[1].count; i++)
        if (strcmp(shape->columns[i], name) == 0)
            return true;
    return false;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *shape = node->in_shape;
    char header[MAX_HEADER_BYTES];
    if (shape->element != WJ_FLOAT32 || !has_column(shape, "x") || !has_column(shape, "y") ||
        !has_column(shape, "z"))
        return wj_refuse(node, &values[WJ_WRITE_FILE],
                         "a .ply needs a table with x, y and z, such as 'points' gives");
    if (make_header(shape, 0, header) >= MAX_HEADER_BYTES)
        return wj_refuse(node, &values[WJ_WRITE_FILE],
                         "this table has too many columns for a .ply; write a .npy");
    return WJ_OK;
}

static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    (void)place;
    wj_writer *self = node->setup;
    char header[MAX_HEADER_BYTES];
    const size_t row_bytes = node->in_shape->axes[1].count * sizeof(float);
    return wj_output_write_at(&self->file, frame->data, frame->rows * row_bytes,
                              make_header(node->in_shape, 0, header) + self->rows * row_bytes, node->error);
}

static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    char header[MAX_HEADER_BYTES];
    return wj_output_write_at(&self->file, header, make_header(node->in_shape, self->rows, header), 0,
                              node->error);
}

const wj_write_format wj_write_ply = {
    .extension = ".ply", .configure = configure, .put = put, .finish = finish};
