#include "formats/npy.h"
#include "formats/picture.h"
#include "plugins/builtin.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_KEY, KEEP, RANGE_DB };
enum { KEEP_LAST, KEEP_ALL };
enum { MAX_PICTURE_SIDE = 1 << 15 };

static const wj_param params[] = {
    [FILE_KEY] = {"file", WJ_FILE_OUT, WJ_REQUIRED,
                  .help = "a .npy array, with its axes in a .json beside it, or a .png"},
    [KEEP] = {"keep", WJ_CHOICE, .choices = (const char *const[]){"last", "all", NULL},
              .help = "the newest frame, or all of them along a new first axis"},
    [RANGE_DB] = {"range_db", WJ_NUMBER, 0, "dB", 1, 200, 50,
                  .help = "in a picture, black is this far below the peak"},
    {0},
};

typedef struct writer {
    char path[PATH_MAX], axes_path[PATH_MAX + 8];
    bool is_picture, keeps_all;
    double range_db;
    size_t count; // frames taken
    int64_t first_index;
    void *last;       // a render saves only its final frame, and holds each until then
    wj_output stream; // while it keeps all
} writer;

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_value *file = &values[FILE_KEY];
    writer *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    snprintf(self->path, sizeof self->path, "%s", file->text);
    self->is_picture = wj_has_extension(file->text, ".png");
    self->keeps_all = wj_count(&values[KEEP]) == KEEP_ALL;
    self->range_db = wj_number(&values[RANGE_DB]);

    if (wj_has_extension(file->text, ".npy")) {
        snprintf(self->axes_path, sizeof self->axes_path, "%.*s.json",
                 (int)(strlen(self->path) - strlen(".npy")), self->path);
        return wj_blame(node, file, node->host->declare_output(node, self->axes_path));
    }
    const wj_shape *shape = node->in_shape;
    if (!self->is_picture)
        return wj_refuse(node, file, "the name of %s must end in .npy or .png", file->text);
    if (self->keeps_all)
        return wj_refuse(node, &values[KEEP], "a picture holds one frame; write a .npy to keep all");
    if (shape->rank != 2 || shape->axes[0].count > MAX_PICTURE_SIDE ||
        shape->axes[1].count > MAX_PICTURE_SIDE)
        return wj_refuse(node, file, "a picture needs frames of two axes, each of at most %d; write a .npy",
                         MAX_PICTURE_SIDE);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    writer *self = node->setup;
    if (node->offline && !self->keeps_all)
        self->last = wj_allocate(node, WJ_MEMORY_LOCAL, 1, wj_shape_bytes(node->in_shape));
    return node->error->status;
}

static wj_status save_axes(wj_node *node, const wj_axis *axes, size_t rank)
{
    const writer *self = node->setup;
    json_t *list = json_array();
    for (const wj_axis *axis = axes; axis < axes + rank; axis++)
        json_array_append_new(list, json_pack("{s:s, s:s, s:f, s:f}", "name", axis->name, "unit", axis->unit,
                                              "start", axis->start, "step", axis->step));
    const bool is_whole = json_array_size(list) == rank;
    json_t *root = json_pack("{s:o}", "axes", list);
    char *text = is_whole ? json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) : NULL;
    const wj_status status = text ? wj_output_save_text(self->axes_path, text, node->error)
                                  : wj_fail(node->error, WJ_NO_MEMORY, "out of memory");
    free(text);
    json_decref(root);
    return status;
}

// Puts the header before the frames in the stream, and gives the array and its axes their names.
static wj_status finish_array(wj_node *node)
{
    writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    wj_axis axes[WJ_NPY_MAX_RANK] = {{"frame", "", (double)self->first_index, 1, self->count}};
    memcpy(axes + self->keeps_all, shape->axes, shape->rank * sizeof *axes);
    const size_t rank = shape->rank + self->keeps_all;
    size_t dims[WJ_NPY_MAX_RANK] = {0};
    for (size_t i = 0; i < rank; i++)
        dims[i] = axes[i].count;
    WJ_TRY(wj_output_finish(&self->stream,
                            wj_npy_write_header(&self->stream, shape->element, rank, dims, node->error),
                            node->error));
    return save_axes(node, axes, rank);
}

static wj_status append(wj_node *node, const void *frames, size_t first, size_t count)
{
    writer *self = node->setup;
    const size_t bytes = wj_shape_bytes(node->in_shape);
    if (!self->stream.open)
        WJ_TRY(wj_output_open(&self->stream, self->path, node->error));
    return wj_output_write_at(&self->stream, frames, count * bytes, WJ_NPY_HEADER_BYTES + first * bytes,
                              node->error);
}

static wj_status save_frame(wj_node *node, const void *frame)
{
    const writer *self = node->setup;
    if (self->is_picture)
        return wj_picture_save(self->path, node->in_shape, frame, self->range_db, node->error);
    WJ_TRY(append(node, frame, 0, 1));
    return finish_array(node);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    writer *self = node->setup;
    const size_t first = self->count, bytes = wj_shape_bytes(node->in_shape);
    self->count += batch->count;
    if (first == 0)
        self->first_index = batch->stamps->index;
    if (self->keeps_all)
        return append(node, batch->data, first, batch->count);
    const char *newest = (const char *)batch->data + (batch->count - 1) * bytes;
    if (!self->last)
        return save_frame(node, newest);
    memcpy(self->last, newest, bytes);
    return WJ_OK;
}

static wj_status flush(wj_node *node)
{
    const writer *self = node->setup;
    if (self->count > 0)
        return self->keeps_all ? finish_array(node) : self->last ? save_frame(node, self->last) : WJ_OK;
    if (node->offline)
        return wj_fail(node->error, WJ_BAD_INPUT, "the input gave no frame, so %s was not written",
                       self->path);
    node->host->warn(node, "no frame came, so %s was not written", self->path);
    return WJ_OK;
}

static void destroy(wj_node *node)
{
    writer *self = node->setup;
    if (self)
        wj_output_discard(&self->stream);
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "write", .create = create, .consume = consume, .flush = flush};

const wj_plugin wj_write_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "write",
    .summary = "Saves frames as arrays or pictures",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_NONE,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = destroy,
};
