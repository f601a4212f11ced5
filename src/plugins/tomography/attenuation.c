#include "plugins/tomography/attenuation.h"

#include "base/message.h"
#include "plugins/builtin.h"
#include "plugins/io/stack.h"

enum { DARK, FLAT, FILLED };

static const wj_param params[] = {
    [DARK] =
        {"dark", WJ_FILE_IN, WJ_PATTERN, NULL, -1e30, 1e30,
         .help =
             "counts with the beam off: a number, or frames to average; a DXchange file's or 0 if left out"},
    [FLAT] = {"flat", WJ_FILE_IN, WJ_PATTERN, NULL, -1e30, 1e30,
              .help = "counts with nothing in the beam: a number, or frames to average; a DXchange file's if "
                      "left out"},
    [FILLED] = {"filled", WJ_INTEGER, WJ_READOUT, .help = "pixels that were filled from their neighbours"},
    {0},
};

// How many frames of `shape` a stack holds; 0 if its last axes are not the shape's. Axes of 1 do not count.
static size_t count_frames(const wj_stack *stack, const wj_shape *shape)
{
    size_t rank = stack->rank, frames = 1;
    for (size_t axis = shape->rank; axis-- > 0;) {
        while (rank > 0 && stack->dims[rank - 1] == 1)
            rank--;
        if (shape->axes[axis].count > 1 && (rank == 0 || stack->dims[--rank] != shape->axes[axis].count))
            return 0;
    }
    while (rank > 0)
        frames *= stack->dims[--rank];
    return frames;
}

static wj_phrase say_size(const size_t *dims, size_t rank)
{
    wj_phrase phrase = {"1"};
    for (size_t i = 0, at = 0; i < rank && i < WJ_ARRAY_MAX_RANK; i++)
        at += (size_t)snprintf(phrase.text + at, sizeof phrase.text - at, "%s%zu", i ? " x " : "", dims[i]);
    return phrase;
}

static wj_status average(wj_node *node, wj_stack *stack, const char *path, double *mean)
{
    const wj_shape *shape = node->in_shape;
    const size_t frames = count_frames(stack, shape), pixels = wj_shape_elements(shape);
    size_t dims[WJ_ARRAY_MAX_RANK] = {0};
    for (size_t i = 0; i < WJ_MAX_AXES; i++)
        dims[i] = shape->axes[i].count;
    if (stack->is_complex)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s holds complex numbers, not counts", path);
    if (frames == 0)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s holds %s values, which are not frames of %s like the input's", path,
                       say_size(stack->dims, stack->rank).text, say_size(dims, shape->rank).text);
    float *frame = wj_allocate(node, WJ_MEMORY_HOST, pixels, sizeof *frame);
    WJ_TRY(node->error->status);
    for (size_t n = 0; n < frames; n++) {
        WJ_TRY(wj_stack_read(stack, pixels, frame, node->error));
        for (size_t i = 0; i < pixels; i++)
            mean[i] += frame[i];
    }
    for (size_t i = 0; i < pixels; i++)
        mean[i] /= (double)frames;
    node->host->release(node, frame);
    return WJ_OK;
}

// `scans_own` is what the input's file offers, if anything.
static wj_status find_levels(wj_node *node, const wj_value *value, const char *scans_own, double *levels)
{
    const bool takes_scans = !value->given && scans_own;
    const char *path = takes_scans ? scans_own : value->text;
    if (!takes_scans && value->numbers) {
        for (size_t i = 0, pixels = wj_shape_elements(node->in_shape); i < pixels; i++)
            levels[i] = wj_number(value);
        return WJ_OK;
    }
    if (takes_scans)
        WJ_TRY(node->host->declare_input(node, path));
    wj_stack stack;
    wj_status status = wj_stack_open(&stack, node, path);
    if (status == WJ_OK)
        status = average(node, &stack, path, levels);
    wj_stack_close(&stack);
    return wj_blame(node, value, status);
}

static wj_status calibrate(wj_node *node, const wj_value *values, wj_attenuation *self)
{
    const size_t pixels = self->detector.pixels;
    const wj_scan_notes *scan = &node->in_shape->scan;
    if (!values[FLAT].given && !scan->flats)
        return wj_refuse(node, &values[FLAT],
                         "the key 'flat' is missing, and the input brings no flats of its own");
    if (!values[DARK].given && !values[FLAT].given && !scan->darks)
        node->host->warn(node, "the scan has no data_dark, so dark is 0");
    double *dark = wj_allocate(node, WJ_MEMORY_HOST, pixels, sizeof *dark);
    double *flat = wj_allocate(node, WJ_MEMORY_HOST, pixels, sizeof *flat);
    self->calibration = wj_allocate(node, WJ_MEMORY_HOST, pixels, sizeof *self->calibration);
    WJ_TRY(node->error->status);
    WJ_TRY(find_levels(node, &values[DARK], scan->darks, dark));
    WJ_TRY(find_levels(node, &values[FLAT], scan->flats, flat));
    for (size_t i = 0; i < pixels; i++) {
        const double span = flat[i] - dark[i];
        const bool is_alive = span >= FLT_MIN && span <= FLT_MAX;
        self->calibration[i] = (wj_calibration){(float)dark[i], is_alive ? (float)span : NAN};
        self->dead_pixels += !is_alive;
    }
    node->host->release(node, dark);
    node->host->release(node, flat);
    if (self->dead_pixels == pixels)
        return wj_refuse(node, &values[FLAT], "flat is above dark in no pixel; are they swapped?");
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *shape = node->in_shape;
    if (shape->element != WJ_FLOAT32 || shape->columns)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes frames of real numbers, and these are %s",
                       shape->columns               ? "tables"
                       : shape->element == WJ_INT64 ? "a histogram's counts"
                                                    : "complex");
    wj_attenuation *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->detector =
        (wj_panel){shape->axes[shape->rank - 1].count,
                   shape->rank > 1 ? shape->axes[shape->rank - 2].count : 1, wj_shape_elements(shape)};
    self->readout = FILLED;
    node->out_shape->is_power = false;
    node->out_shape->scan = shape->scan;
    node->out_shape->scan.darks = node->out_shape->scan.flats = NULL;
    return calibrate(node, values, self);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    const wj_panel detector = ((const wj_attenuation *)node->setup)->detector;
    for (size_t row = 0; row < batch->count * detector.pixels; row += detector.columns) {
        const wj_calibration *calibration = detector.calibration + row % detector.pixels;
        for (size_t column = 0; column < detector.columns; column++)
            *detector.filled +=
                wj_attenuate(&detector, (const float *)batch->data + row, calibration, row, column);
    }
    return wj_attenuation_emit(node, batch);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "attenuation",
                            .create = wj_attenuation_create,
                            .consume = consume,
                            .flush = wj_attenuation_warn};

const wj_plugin wj_attenuation_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "attenuation",
    .summary = "Turns a detector's counts into line integrals",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "counts: {plugin: read, file: example.npy}\n"
               "paths: {plugin: attenuation, dark: -0.5, flat: 2}",
};
