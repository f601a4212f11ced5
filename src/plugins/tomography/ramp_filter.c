#include "plugins/builtin.h"
#include "plugins/tomography/ramp_half.h"

#include <string.h>

static const wj_param params[] = {
    [WJ_RAMP_WINDOW_KEY] = {"window", WJ_CHOICE, WJ_LIVE, .choices = wj_ramp_window_names,
                            .help = "rolls the ramp off toward the highest frequency"},
    [WJ_RAMP_FILLED_KEY] = {"filled", WJ_INTEGER, WJ_READOUT,
                            .help = "NaN or infinite pixels that were filled from their neighbours"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_shape *in = node->in_shape;
    if (in->element != WJ_FLOAT32 || in->columns || in->rank == 0 ||
        in->axes[in->rank - 1].count > WJ_MAX_ROW_LENGTH)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes real frames with rows of up to %d values",
                       WJ_MAX_ROW_LENGTH);
    node->out_shape->max_batch = wj_shape_batch(in);
    node->out_shape->scan = in->scan;
    node->out_shape->scan.darks = node->out_shape->scan.flats = NULL;
    node->coefficient_bytes = sizeof(wj_ramp_window);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(wj_ramp_window *)coefficients = wj_count(&values[WJ_RAMP_WINDOW_KEY]);
}

static wj_status fill(wj_node *node, const wj_gaps *gaps, const float *in, size_t rows, float *out,
                      uint32_t stride)
{
    (void)node;
    const size_t columns = gaps->columns;
    for (size_t row = 0; row < rows; row++, in += columns, out += stride) {
        memcpy(out, in, columns * sizeof *out);
        memset(out + columns, 0, (stride - columns) * sizeof *out);
        int has_gaps = 0; // in a loop of its own, which vectorises
        for (size_t column = 0; column < columns; column++)
            has_gaps |= wj_is_gap(in[column]);
        for (uint32_t column = 0; has_gaps && column < columns; column++)
            if (wj_is_gap(in[column]))
                *gaps->filled += wj_fill_gap(gaps, in, row, column, out);
    }
    return WJ_OK;
}

static wj_status multiply(wj_node *node, const wj_row_filter *filter)
{
    (void)node;
    for (size_t row = 0; row < filter->rows; row++) {
        wj_complex *bins = filter->spectra + row * filter->bins;
        for (size_t k = 0; k < filter->bins; k++)
            bins[k] = (wj_complex){bins[k].re * filter->response[k], bins[k].im * filter->response[k]};
    }
    return WJ_OK;
}

static wj_status crop(wj_node *node, const wj_row_filter *filter, float *out, size_t rows)
{
    (void)node;
    for (size_t row = 0; row < rows; row++)
        memcpy(out + row * filter->length, filter->padded + row * filter->size,
               filter->length * sizeof(float));
    return WJ_OK;
}

const wj_row_arithmetic wj_rows_on_cpu = {fill, multiply, crop};

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_ramp_filter_create(node, &wj_rows_on_cpu);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "ramp_filter",
                            .create = create,
                            .consume = wj_ramp_filter_consume,
                            .flush = wj_ramp_filter_flush};

const wj_plugin wj_ramp_filter_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "ramp_filter",
    .summary = "Applies the ramp filter of tomography along each row",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "views: {plugin: read, file: example.npy}\n"
               "sharp: {plugin: ramp_filter, window: shepp-logan}",
};
