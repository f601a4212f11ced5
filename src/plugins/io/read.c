#include "plugins/builtin.h"
#include "plugins/io/stack.h"

enum { FILE_KEY };

static const wj_param params[] = {
    [FILE_KEY] =
        {"file", WJ_FILE_IN, WJ_REQUIRED | WJ_PATTERN,
         .help = "a .npy, a TIFF, a folder of TIFFs or scan/p*.tif; each index of the first axis is a frame"},
    {0},
};

typedef struct reader {
    wj_stack stack;
    size_t next;
    float *frames;
    wj_stamp *stamps;
} reader;

static wj_status configure(wj_node *node, const wj_value *values)
{
    static const char *const names[WJ_MAX_AXES] = {"slice", "row", "column"};
    const wj_value *file = &values[FILE_KEY];
    reader *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_blame(node, file, wj_stack_open(&self->stack, node, file->text)));
    WJ_TRY(wj_blame(node, file, wj_stack_sort(&self->stack, node->error)));
    if (self->stack.rank < 2)
        return wj_refuse(node, file, "%s needs two axes or more: the first counts the frames", file->text);

    wj_shape *shape = node->out_shape;
    shape->element = self->stack.is_complex ? WJ_COMPLEX64 : WJ_FLOAT32;
    shape->rank = (uint32_t)self->stack.rank - 1;
    for (uint32_t i = 0; i < shape->rank; i++) {
        shape->axes[i] = (wj_axis){.step = 1, .count = self->stack.dims[i + 1]};
        snprintf(shape->axes[i].name, sizeof shape->axes[i].name, "%s", names[WJ_MAX_AXES - shape->rank + i]);
    }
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
    for (size_t i = 0; i < count; i++)
        self->stamps[i].index = (int64_t)self->next++;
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
