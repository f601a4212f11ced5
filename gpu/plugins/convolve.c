// The CUDA half of `convolve`. Every period enqueues the same calls, and the kernels find their phase from
// the clock. A cycle's products are spread over its periods by frequency. cuFFT cannot be told to skip a
// period, so it runs in each, and its result is used once a cycle.
#include "kernels/convolve.h"
#include "check.h"
#include "plugins/audio/convolve/rows.h"
#include "plugins/audio/convolve/temporary.h"
#include "plugins/builtin.h"

enum { BATCHES_IN_FLIGHT = 64 };

typedef struct convolver {
    wj_cuda_convolver device;
    wj_fft *forward[WJ_MAX_LEVELS], *inverse[WJ_MAX_LEVELS];
} convolver;

// A failure is left in the node's error.
static void *copy_to_device(wj_node *node, const void *table, size_t count, size_t size)
{
    void *copy = wj_allocate(node, WJ_MEMORY_LOCAL, count, size);
    if (copy && count > 0)
        (void)node->host->upload(node, copy, table, count * size);
    return copy;
}

static void allocate_tables(wj_node *node, wj_layout *layout)
{
    layout->terms = copy_to_device(node, layout->terms, layout->first_term[layout->outputs], sizeof(wj_term));
    layout->first_term = copy_to_device(node, layout->first_term, layout->outputs + 1, sizeof(uint32_t));
    layout->lines = copy_to_device(node, layout->lines, layout->inputs, sizeof(wj_delay_line));
    layout->slots = layout->outputs < node->out_channels
                        ? copy_to_device(node, layout->slots, node->out_channels, sizeof(uint32_t))
                        : NULL;
}

static void allocate_buffers(wj_node *node, wj_cuda_level *level)
{
    const size_t size = level->layout.sizes.fft_size, inputs = level->layout.inputs,
                 outputs = level->layout.outputs;
    const size_t points_bytes = size * sizeof(float), bins_bytes = (size / 2 + 1) * sizeof(wj_complex);
    const bool is_spread = level->layout.sizes.periods > 1;
    level->windows = wj_allocate(node, WJ_MEMORY_LOCAL, inputs, points_bytes);
    level->bins = wj_allocate(node, WJ_MEMORY_LOCAL, inputs, bins_bytes);
    level->spectra = wj_allocate(node, WJ_MEMORY_STATE, level->layout.places, points_bytes);
    level->sums = wj_allocate(node, WJ_MEMORY_STATE, outputs, bins_bytes);
    level->product = is_spread ? wj_allocate(node, WJ_MEMORY_LOCAL, outputs, bins_bytes) : level->sums;
    level->kept = wj_allocate(node, WJ_MEMORY_STATE, outputs, points_bytes);
    level->results = is_spread ? wj_allocate(node, WJ_MEMORY_LOCAL, outputs, points_bytes) : level->kept;
}

// Only the taps cross the bus. They wait in the buffer of the bins, and are padded on the device.
static wj_status upload_rows(wj_node *node, const wj_cuda_level *level, wj_row_cursor *cursor, size_t count,
                             float *scratch)
{
    const wj_level sizes = level->layout.sizes;
    const size_t taps_bytes = sizes.block * sizeof(float), row_bytes = sizes.fft_size * sizeof(float);
    cudaStream_t stream = (cudaStream_t)node->stream;
    for (size_t i = 0; i < count; i++)
        wj_next_taps(node->setup, sizes, cursor, scratch + i * sizes.block);
    WJ_TRY(node->host->upload(node, level->bins, scratch, count * taps_bytes));
    WJ_TRY(
        wj_cuda(cudaMemsetAsync(level->windows, 0, count * row_bytes, stream), "clear memory", node->error));
    return wj_cuda(cudaMemcpy2DAsync(level->windows, row_bytes, level->bins, taps_bytes, taps_bytes, count,
                                     cudaMemcpyDeviceToDevice, stream),
                   "copy", node->error);
}

// Transforms a level's partitions with the plan and buffers that its inputs will use.
static wj_status load_filters(wj_node *node, const wj_cuda_level *level, wj_fft *forward, float *scratch)
{
    const size_t rows = level->layout.rows, batch = level->layout.inputs;
    wj_row_cursor cursor = {0};
    for (size_t first = 0, round = 1; first < rows; first += batch, round++) {
        const size_t count = rows - first < batch ? rows - first : batch;
        WJ_TRY(scratch ? upload_rows(node, level, &cursor, count, scratch)
                       : wj_launch_noise(node, level, first, count));
        WJ_TRY(node->host->run_fft(node, forward, level->windows, level->bins));
        WJ_TRY(wj_launch_store_filters(node, level, first, count));
        // A full queue would block inside the driver, where a running period needs its locks.
        if (round % BATCHES_IN_FLIGHT == 0)
            WJ_TRY(node->host->wait(node));
    }
    return WJ_OK;
}

static wj_status create_levels(wj_node *node, convolver *self, wj_complex *filters)
{
    const wj_convolution *setup = node->setup;
    size_t points = 0;
    for (const wj_layout *layout = setup->layouts; layout < setup->layouts + setup->levels; layout++)
        if ((size_t)layout->inputs * layout->sizes.block > points)
            points = (size_t)layout->inputs * layout->sizes.block;
    float *scratch = setup->is_noise ? NULL : wj_allocate_temporary(node, points * sizeof(float));
    for (uint32_t i = 0; i < setup->levels; i++) {
        wj_cuda_level *level = &self->device.levels[i];
        level->layout = setup->layouts[i];
        level->filters = filters + wj_convolution_bins(setup, i);
        allocate_tables(node, &level->layout);
        allocate_buffers(node, level);
        self->forward[i] = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, level->layout.sizes.fft_size,
                                                level->layout.inputs);
        self->inverse[i] = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, level->layout.sizes.fft_size,
                                                level->layout.outputs);
        WJ_TRY(node->error->status);
        WJ_TRY(load_filters(node, level, self->forward[i], scratch));
    }
    wj_release_temporaries(node);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_convolution *setup = node->setup;
    wj_complex *filters =
        wj_allocate(node, WJ_MEMORY_LOCAL, wj_convolution_bins(setup, setup->levels), sizeof *filters);
    convolver *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);

    wj_cuda_convolver *device = &self->device;
    *device = (wj_cuda_convolver){node->out_channels, wj_convolution_history(setup), setup->levels};
    device->has_short_head = setup->levels > 0 && setup->layouts[0].sizes.fft_size <= WJ_SHORT_HEAD;
    device->history = wj_allocate(node, WJ_MEMORY_STATE, node->in_channels, device->ring * sizeof(float));
    device->ramps = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(wj_ramp));
    return create_levels(node, self, filters);
}

static wj_status work_on(wj_node *node, uint32_t index, const wj_block *block)
{
    const convolver *self = node->state;
    const wj_cuda_level *level = &self->device.levels[index];
    WJ_TRY(wj_launch_windows(node, &self->device, index, block));
    WJ_TRY(node->host->run_fft(node, self->forward[index], level->windows, level->bins));
    WJ_TRY(wj_launch_products(node, &self->device, index, block));
    WJ_TRY(node->host->run_fft(node, self->inverse[index], level->product, level->results));
    return wj_launch_keep_results(node, &self->device, index, block);
}

wj_status wj_convolve_fused(wj_node *node, const wj_block *block, wj_outlet outlet)
{
    const wj_cuda_convolver *device = &((const convolver *)node->state)->device;
    WJ_TRY(device->has_short_head ? wj_launch_short_head(node, device, block) : work_on(node, 0, block));
    return wj_launch_mix_down(node, device, block, outlet);
}

static wj_status process(wj_node *node, const wj_block *block)
{
    return wj_convolve_fused(node, block, (wj_outlet){0});
}

static wj_status after(wj_node *node, const wj_block *block)
{
    const convolver *self = node->state;
    for (uint32_t index = 1; index < self->device.level_count; index++)
        WJ_TRY(work_on(node, index, block));
    return WJ_OK;
}

const wj_half wj_convolve_cuda = {
    .size = sizeof(wj_half), .name = "convolve", .create = create, .process = process, .after = after};
