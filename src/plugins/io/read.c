#include "plugins/builtin.h"
#include "plugins/io/stack.h"

enum { FILE_KEY, SAMPLE_HZ, INTERVAL_MS };

static const wj_param params[] = {
    [FILE_KEY] = {"file", WJ_FILE_IN, WJ_REQUIRED | WJ_PATTERN,
                  .help = "a .npy, scan.h5:/name, scan.mat:/name, a TIFF, a folder of TIFFs or scan/p*.tif"},
    [SAMPLE_HZ] = {"sample_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1e-6, 1e15,
                   .help = "makes a frame's last axis time, sampled at this rate"},
    [INTERVAL_MS] = {"interval_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 1e-6, 1e7,
                     .help = "from the start of one frame to that of the next"},
    {0},
};

typedef struct reader {
    wj_stack stack;
    size_t next;
    float *frames;
    wj_stamp *stamps;
    wj_numbering numbering;
    char darks[PATH_MAX], flats[PATH_MAX], angles[PATH_MAX];
} reader;

static const char *name_sibling(const wj_array *array, bool exists, const char *name, char path[PATH_MAX])
{
    char file[PATH_MAX];
    wj_path_split_dataset(array->path, file);
    snprintf(path, PATH_MAX, "%s:%s/%s", file, array->notes.scan_group, name);
    return exists ? path : NULL;
}

static wj_scan_notes describe_scan(reader *self)
{
    const wj_array *array = &self->stack.array;
    return (wj_scan_notes){array->notes.is_not_by_view ? 0 : self->stack.dims[0],
                           name_sibling(array, array->notes.has_darks, "data_dark", self->darks),
                           name_sibling(array, array->notes.has_flats, "data_white", self->flats),
                           name_sibling(array, array->notes.has_angles, "theta", self->angles),
                           *self->numbering.gap ? self->numbering.gap : NULL,
                           self->numbering.first,
                           self->numbering.last};
}

static void describe_times(const wj_value *values, wj_shape *shape)
{
    wj_axis *last = &shape->axes[shape->rank - 1];
    if (values[SAMPLE_HZ].given)
        *last = (wj_axis){"time", "s", 0, 1 / wj_number(&values[SAMPLE_HZ]), last->count};
    if (values[INTERVAL_MS].given)
        shape->interval_s = wj_number(&values[INTERVAL_MS]) / 1000;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    static const char *const names[WJ_MAX_AXES] = {"slice", "row", "column"};
    const wj_value *file = &values[FILE_KEY];
    reader *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_blame(node, file, wj_stack_open(&self->stack, node, file->text)));
    WJ_TRY(wj_blame(node, file, wj_stack_sort(&self->stack, &self->numbering, node->error)));
    if (self->stack.rank < 2)
        return wj_refuse(node, file, "%s needs two axes or more: the first counts the frames", file->text);

    wj_shape *shape = node->out_shape;
    shape->element = self->stack.is_complex ? WJ_COMPLEX64 : WJ_FLOAT32;
    shape->rank = (uint32_t)self->stack.rank - 1;
    for (uint32_t i = 0; i < shape->rank; i++) {
        shape->axes[i] = (wj_axis){.step = 1, .count = self->stack.dims[i + 1]};
        snprintf(shape->axes[i].name, sizeof shape->axes[i].name, "%s", names[WJ_MAX_AXES - shape->rank + i]);
    }
    describe_times(values, shape);
    shape->scan = describe_scan(self);
    shape->max_batch = wj_shape_batch(shape);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    reader *self = node->setup;
    self->frames =
        wj_allocate(node, WJ_MEMORY_LOCAL, node->out_shape->max_batch, wj_shape_bytes(node->out_shape));
    self->stamps = wj_allocate(node, WJ_MEMORY_HOST, node->out_shape->max_batch, sizeof *self->stamps);
    return node->error->status;
}

static wj_status produce(wj_node *node)
{
    reader *self = node->setup;
    const size_t left = self->stack.dims[0] - self->next;
    const size_t count = left < node->out_shape->max_batch ? left : node->out_shape->max_batch;
    if (count == 0)
        return WJ_END;
    WJ_TRY(
        wj_stack_read(&self->stack, count * wj_shape_elements(node->out_shape), self->frames, node->error));
    for (size_t i = 0; i < count; i++, self->next++)
        self->stamps[i] = (wj_stamp){(int64_t)self->next, (double)self->next * node->out_shape->interval_s};
    return node->host->emit(node, &(wj_batch){count, self->frames, self->stamps});
}

static void destroy(wj_node *node)
{
    reader *self = node->setup;
    if (self)
        wj_stack_close(&self->stack);
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "read", .create = create, .produce = produce};

const wj_plugin wj_read_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "read",
    .summary = "Streams frames from a file",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = destroy,
    .example = "views: {plugin: read, file: example.npy}",
};
