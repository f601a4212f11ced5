#include "plugins/measure/histogram.h"

#include "formats/table/table.h"
#include "plugins/builtin.h"

#include <math.h>
#include <stdlib.h>

#define FAR 1e39 // past every float32

enum { BINS, MIN, MAX, SLICES, EMIT_EVERY, BELOW, ABOVE, INVALID };

static const wj_param params[] = {
    [BINS] = {"bins", WJ_INTEGER, 0, NULL, 1, 1 << 24, 256, .help = "of equal width, from min to max"},
    [MIN] = {"min", WJ_NUMBER, 0, NULL, -FAR, FAR, -1, .help = "where the first bin starts"},
    [MAX] = {"max", WJ_NUMBER, 0, NULL, -FAR, FAR, 1,
             .help = "where the last bin ends; it is not in the bin"},
    [SLICES] = {"slices", WJ_FILE_IN, .help = "a CSV of offset and length: the parts of each frame to count"},
    [EMIT_EVERY] = {"emit_every", WJ_INTEGER, WJ_OPTIONAL, "frames", 1, INT32_MAX,
                    .help = "also emits the counts so far this often; a signal has a frame for each sample"},
    [BELOW] = {"below", WJ_INTEGER, WJ_READOUT, .help = "values under min"},
    [ABOVE] = {"above", WJ_INTEGER, WJ_READOUT, .help = "values at or over max"},
    [INVALID] = {"invalid", WJ_INTEGER, WJ_READOUT, .help = "values that are NaN"},
    {0},
};

// Where a slice starts or ends.
typedef struct border {
    uint64_t at;
    int change; // of the number of slices
} border;

static int compare_borders(const void *a, const void *b)
{
    const uint64_t first = ((const border *)a)->at, second = ((const border *)b)->at;
    return (first > second) - (first < second);
}

static wj_status find_borders(wj_node *node, const char *path, wj_table slices, border *borders)
{
    const size_t elements = wj_shape_elements(node->in_shape);
    for (size_t row = 0; row < slices.rows; row++) {
        const double offset = slices.cells[2 * row], length = slices.cells[2 * row + 1];
        if (!(offset >= 0 && length >= 0) || offset != floor(offset) || length != floor(length))
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "%s: slice %zu needs an offset and a length that are whole and not negative", path,
                           row + 1);
        if (offset + length > (double)elements)
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "%s: slice %zu ends at %.15g, past the frame's %zu values", path, row + 1,
                           offset + length, elements);
        borders[2 * row] = (border){(uint64_t)offset, 1};
        borders[2 * row + 1] = (border){(uint64_t)(offset + length), -1};
    }
    return WJ_OK;
}

static wj_status cut_into_runs(wj_node *node, const char *path, wj_table slices, wj_histogram *self)
{
    const size_t count = 2 * slices.rows;
    border *borders = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *borders);
    self->runs = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *self->runs);
    WJ_TRY(node->error->status);
    WJ_TRY(find_borders(node, path, slices, borders));
    qsort(borders, count, sizeof *borders, compare_borders);

    uint64_t before = 0;
    int64_t weight = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        const uint64_t length = borders[i + 1].at - borders[i].at;
        weight += borders[i].change;
        if (weight > 0 && length > 0) {
            self->runs[self->run_count++] = (wj_run){borders[i].at, length, before, (uint32_t)weight};
            before += length;
        }
    }
    node->host->release(node, borders);
    return WJ_OK;
}

static wj_status find_runs(wj_node *node, const wj_value *file, wj_histogram *self)
{
    wj_table slices = {(double[]){0, (double)wj_shape_elements(node->in_shape)}, 1};
    if (!file->given)
        return cut_into_runs(node, "", slices, self);
    const wj_table_layout layout = {(const char *[]){"offset", "length"}, 2, 2};
    WJ_TRY(wj_table_load(file->text, layout, &slices, node->error));
    const wj_status status = cut_into_runs(node, file->text, slices, self);
    free(slices.cells);
    return status;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const double min = wj_number(&values[MIN]), max = wj_number(&values[MAX]);
    const uint32_t bins = wj_count(&values[BINS]);
    if (node->in_shape->element != WJ_FLOAT32)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes a signal or real frames, and these are %s",
                       node->in_shape->element == WJ_INT64 ? "counts" : "complex");
    if (!(max - min > 0))
        return wj_refuse(node, &values[values[MAX].given ? MAX : MIN], "max (%g) must be above min (%g)", max,
                         min);
    wj_histogram *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self =
        (wj_histogram){.binning = {min, max - min, bins},
                       .emit_every = values[EMIT_EVERY].given ? wj_count(&values[EMIT_EVERY]) : UINT64_MAX,
                       .first_readout = BELOW};
    const double width = (max - min) / bins;
    *node->out_shape = (wj_shape){.element = WJ_INT64,
                                  .rank = 1,
                                  .axes = {{"value", "", min + width / 2, width, bins}},
                                  .max_batch = 1};
    return wj_blame(node, values[SLICES].given ? &values[SLICES] : NULL,
                    find_runs(node, &values[SLICES], self));
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_histogram *self = node->setup;
    self->slots = wj_allocate(node, WJ_MEMORY_LOCAL, wj_slot_count(self), sizeof *self->slots);
    return node->error->status;
}

static void count_run(wj_binning binning, const float *frame, size_t filled, wj_run run, uint64_t *slots)
{
    for (uint64_t i = run.offset; i < run.offset + run.length && i < filled; i++)
        slots[wj_slot_of(binning, frame[i])] += run.weight;
}

static wj_status count_frames(wj_node *node, const float *frames, size_t count, size_t filled, bool are_first)
{
    const wj_histogram *self = node->setup;
    const size_t elements = wj_shape_elements(node->in_shape);
    if (are_first)
        memset(self->slots, 0, wj_slot_count(self) * sizeof *self->slots);
    for (size_t frame = 0; frame < count; frame++)
        for (size_t run = 0; run < self->run_count; run++)
            count_run(self->binning, frames + frame * elements, filled, self->runs[run], self->slots);
    return WJ_OK;
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_histogram_consume(node, batch, count_frames);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "histogram",
                            .create = create,
                            .consume = consume,
                            .flush = wj_histogram_flush};

const wj_plugin wj_histogram_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "histogram",
    .summary = "Counts the values of a signal or of frames, exactly",
    .flags = WJ_TAKES_SIGNALS,
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "counts: {plugin: histogram, bins: 64, min: -1, max: 1}",
};
