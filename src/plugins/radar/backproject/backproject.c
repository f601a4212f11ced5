// The keys of `backproject`, its table, and its CPU half.
#include "plugins/radar/backproject/backproject.h"

#include "formats/array.h"
#include "plugins/builtin.h"

#include <math.h>

enum { FLOOR, LINEAR };
enum { CHUNK = 1 << 12 };

static const wj_param params[] = {
    [WJ_BACKPROJECT_DISTANCES] = {"distances", WJ_FILE_IN, WJ_REQUIRED,
                                  .help = "a .npy [angle][points...] of each point's distance"},
    [WJ_BACKPROJECT_BIN] = {"bin", WJ_NUMBER, 0, NULL, 1e-15, 1e15, 1,
                            .help = "from one sample of a frame to the next, in the table's unit"},
    [WJ_BACKPROJECT_INTERPOLATION] = {"interpolation", WJ_CHOICE, .initial = LINEAR,
                                      .choices = (const char *const[]){"floor", "linear", NULL},
                                      .help = "between a frame's samples"},
    [WJ_BACKPROJECT_EMIT_EVERY] = {"emit_every", WJ_INTEGER, WJ_OPTIONAL, "frames", 1, INT32_MAX,
                                   .help = "also emits the unfinished image this often"},
    [WJ_BACKPROJECT_REPEAT] = {"repeat", WJ_SWITCH,
                               .help = "after the last angle, starts a new image from the first"},
    [WJ_BACKPROJECT_RESET] = {"reset", WJ_MESSAGE, .help = "starts a new image"},
    [WJ_BACKPROJECT_SAVE] = {"save", WJ_MESSAGE, .help = "emits the image as it is now"},
    [WJ_BACKPROJECT_ANGLES] = {"angles", WJ_INTEGER, WJ_READOUT, .help = "in the current image"},
    [WJ_BACKPROJECT_IMAGES] = {"images", WJ_INTEGER, WJ_READOUT, .help = "emitted so far"},
    {0},
};

// Returns whether the distance lies in a frame.
static bool enter(wj_backproject_table *table, size_t entry, double distance, double bin)
{
    const double position = table->fractions ? distance / bin : floor(distance / bin);
    const bool is_inside = distance >= 0 && position <= (double)(table->samples - 1);
    table->bins[entry] = is_inside ? (uint32_t)position : WJ_BACKPROJECT_NOWHERE;
    if (is_inside && table->fractions)
        table->fractions[entry] = (float)(position - floor(position));
    return is_inside;
}

static wj_status read_table(wj_node *node, const wj_value *values, const wj_array *array,
                            wj_backproject_table *table)
{
    if (array->rank < 2 || array->is_complex)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s needs real numbers on two axes or more: the first counts the angles", array->path);
    table->angles = array->dims[0];
    table->points = array->count / table->angles;
    table->bins = wj_allocate(node, WJ_MEMORY_HOST, array->count, sizeof *table->bins);
    if (wj_count(&values[WJ_BACKPROJECT_INTERPOLATION]) == LINEAR)
        table->fractions = wj_allocate(node, WJ_MEMORY_HOST, array->count, sizeof *table->fractions);
    WJ_TRY(node->error->status);

    bool reaches_frames = false;
    for (size_t first = 0; first < array->count; first += CHUNK) {
        double distances[CHUNK];
        const size_t count = array->count - first < CHUNK ? array->count - first : CHUNK;
        WJ_TRY(wj_array_read_doubles(array, first, count, distances, node->error));
        for (size_t i = 0; i < count; i++)
            reaches_frames |= enter(table, first + i, distances[i], wj_number(&values[WJ_BACKPROJECT_BIN]));
    }
    if (!reaches_frames)
        node->host->warn(node, "no distance in %s lies within the frames' %zu samples; is 'bin' right?",
                         array->path, table->samples);
    return WJ_OK;
}

static void describe_output(wj_node *node, const wj_array *array)
{
    static const char names[] = "zyx";
    wj_shape *shape = node->out_shape;
    *shape =
        (wj_shape){.element = node->in_shape->element, .rank = (uint32_t)array->rank - 1, .max_batch = 1};
    for (uint32_t i = 0; i < shape->rank; i++)
        shape->axes[i] = (wj_axis){{names[WJ_MAX_AXES - shape->rank + i]}, "", 0, 1, array->dims[i + 1]};
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const wj_value *file = &values[WJ_BACKPROJECT_DISTANCES], *every = &values[WJ_BACKPROJECT_EMIT_EVERY];
    if (in->element == WJ_INT64 || in->rank != 1 || in->axes[0].count > INT32_MAX)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "it takes real or complex frames of one axis, with under 2^31 samples");
    wj_backproject_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    *setup =
        (wj_backproject_setup){{.samples = in->axes[0].count, .parts = in->element == WJ_COMPLEX64 ? 2 : 1},
                               every->given ? wj_count(every) : 0,
                               wj_is_on(&values[WJ_BACKPROJECT_REPEAT])};
    wj_array array = {0};
    if (wj_array_open(&array, file->text, node->error) == WJ_OK &&
        read_table(node, values, &array, &setup->table) == WJ_OK)
        describe_output(node, &array);
    wj_array_close(&array);
    return wj_blame(node, file, node->error->status);
}

static wj_status add(wj_node *node, const wj_backproject_run *run)
{
    const wj_backproject_table table = ((const wj_backproject_setup *)node->setup)->table;
    for (size_t point = 0; point < table.points; point++)
        for (uint32_t part = 0; part < table.parts; part++)
            wj_backproject_add(&table, run, point, part);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_backproject_create(node, add);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "backproject",
                            .create = create,
                            .consume = wj_backproject_consume,
                            .flush = wj_backproject_flush,
                            .receive = wj_backproject_receive};

const wj_plugin wj_backproject_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "backproject",
    .summary = "Sums frames into an image, by a table of distances",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "pulses: {plugin: frame, length: 100, iq: true}\n"
               "image: {plugin: backproject, distances: example.npy, bin: 0.01}",
};
