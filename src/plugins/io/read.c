#include "base/pool.h"
#include "plugins/builtin.h"
#include "plugins/io/intake.h"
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
    wj_intake intake;
    wj_stack stack;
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

// Pictures are turned into floats as they are unpacked.
static wj_status read_frames(wj_node *node, size_t first, size_t count, void *out, uint32_t threads,
                             wj_error *error)
{
    wj_stack *stack = &((reader *)node->setup)->stack;
    const size_t elements = wj_shape_elements(node->out_shape);
    return stack->array.open
               ? wj_array_read_stored(&stack->array, first * elements, count * elements, out, threads, error)
               : wj_stack_read(stack, count * elements, out, error);
}

static wj_status fill(wj_node *node, wj_error *error)
{
    reader *self = node->setup;
    const size_t frames = self->stack.dims[0], batch = node->out_shape->max_batch;
    wj_cpu cpu;
    WJ_TRY(wj_cpu_find(&cpu, error));
    // On the CPU, the nodes that follow need the cores more.
    const uint32_t threads = node->on_device ? wj_most_frame_threads(cpu, node->offline) : 1;
    WJ_TRY(wj_pool_prepare(WJ_QUEUE_FRAMES, threads, error));
    for (size_t next = 0, count = 0; next < frames; next += count) {
        void *room = NULL;
        count = wj_intake_claim(&self->intake, frames - next < batch ? frames - next : batch, true, &room);
        if (count == 0)
            break;
        WJ_TRY(read_frames(node, next, count, room, threads, error));
        wj_intake_commit(&self->intake, count,
                         (wj_stamp){(int64_t)next, (double)next * node->out_shape->interval_s});
    }
    return WJ_OK;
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
    shape->max_batch = wj_intake_batch(node, self->stack.dims[0]);
    const wj_scalar part = self->stack.array.open ? self->stack.array.part : (wj_scalar){'f', sizeof(float)};
    self->intake = (wj_intake){fill, {part, self->stack.is_complex}};
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_intake_create(node, wj_samples_decode_on_cpu);
}

static void destroy(wj_node *node)
{
    reader *self = node->setup;
    if (!self)
        return;
    wj_intake_stop(&self->intake);
    wj_stack_close(&self->stack);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "read",
                            .create = create,
                            .produce = wj_intake_produce,
                            .flush = wj_intake_flush};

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
