// The CUDA half of `convolve`. Every period enqueues the same calls, and the kernels find their phase from
// the clock. A cycle's products are spread over its periods by frequency. cuFFT cannot be told to skip a
// period, so it runs in each, and its result is used once a cycle.
#include "kernels/convolve.h"
#include "plugins/builtin.h"

enum { BATCHES_IN_FLIGHT = 64 };

typedef struct convolver {
    wj_cuda_convolver device;
    wj_fft *forward[WJ_MAX_LEVELS], *inverse[WJ_MAX_LEVELS];
} convolver;

static void take_buffers(wj_node *node, wj_cuda_stage *stage)
{
    const size_t size = stage->level.fft_size, inputs = node->in_channels, outputs = node->out_channels;
    const size_t points_bytes = size * sizeof(float), bins_bytes = (size / 2 + 1) * sizeof(wj_complex);
    const bool is_spread = stage->level.periods > 1;
    stage->windows = wj_allocate(node, WJ_MEMORY_LOCAL, inputs, points_bytes);
    stage->bins = wj_allocate(node, WJ_MEMORY_LOCAL, inputs, bins_bytes);
    stage->spectra = wj_allocate(node, WJ_MEMORY_STATE, inputs * stage->level.partitions, points_bytes);
    stage->sums = wj_allocate(node, WJ_MEMORY_STATE, outputs, bins_bytes);
    stage->product = is_spread ? wj_allocate(node, WJ_MEMORY_LOCAL, outputs, bins_bytes) : stage->sums;
    stage->tails = wj_allocate(node, WJ_MEMORY_STATE, outputs, points_bytes);
    stage->results = is_spread ? wj_allocate(node, WJ_MEMORY_LOCAL, outputs, points_bytes) : stage->tails;
}

// Transforms a level's partitions with the plan and buffers that its inputs will use.
static wj_status load_filters(wj_node *node, const wj_cuda_stage *stage, wj_fft *forward, float *scratch)
{
    const wj_convolution *setup = node->setup;
    const size_t rows = (size_t)setup->filters * stage->level.partitions, batch = node->in_channels;
    const size_t size = stage->level.fft_size;
    for (size_t first = 0, round = 1; first < rows; first += batch, round++) {
        const size_t count = rows - first < batch ? rows - first : batch;
        for (size_t i = 0; scratch && i < count; i++)
            wj_partition_fill(setup, stage->level, first + i, scratch + i * size);
        WJ_TRY(scratch ? node->host->upload(node, stage->windows, scratch, count * size * sizeof *scratch)
                       : wj_launch_noise(node, stage, first, count));
        WJ_TRY(node->host->run_fft(node, forward, stage->windows, stage->bins));
        WJ_TRY(wj_launch_store_filters(node, stage, first, count));
        // A full queue would block inside the driver, where a running period needs its locks.
        if (round % BATCHES_IN_FLIGHT == 0)
            WJ_TRY(node->host->wait(node));
    }
    return WJ_OK;
}

static wj_status create_stages(wj_node *node, convolver *self, wj_complex *filters)
{
    wj_convolution *setup = node->setup;
    float *scratch = setup->responses ? wj_allocate(node, WJ_MEMORY_HOST, node->in_channels,
                                                    self->device.ring / 2 * sizeof(float))
                                      : NULL;
    for (uint32_t i = 0; i < setup->plan.count; i++) {
        wj_cuda_stage *stage = &self->device.stages[i];
        stage->level = setup->plan.levels[i];
        stage->filters = filters + wj_convolution_bins(setup, i);
        take_buffers(node, stage);
        self->forward[i] =
            node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, stage->level.fft_size, node->in_channels);
        self->inverse[i] =
            node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, stage->level.fft_size, node->out_channels);
        WJ_TRY(node->error->status);
        WJ_TRY(load_filters(node, stage, self->forward[i], scratch));
    }
    node->host->release(node, scratch);
    node->host->release(node, setup->responses);
    setup->responses = NULL;
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_convolution *setup = node->setup;
    const size_t outputs = node->out_channels, routes = setup->first_route[outputs];
    wj_complex *filters =
        wj_allocate(node, WJ_MEMORY_LOCAL, wj_convolution_bins(setup, setup->plan.count), sizeof *filters);
    convolver *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);

    wj_cuda_convolver *device = &self->device;
    *device = (wj_cuda_convolver){node->in_channels, node->out_channels, setup->filters,
                                  wj_convolution_history(setup), setup->plan.count};
    device->history = wj_allocate(node, WJ_MEMORY_STATE, device->inputs, device->ring * sizeof(float));
    device->routes = wj_allocate(node, WJ_MEMORY_LOCAL, routes, sizeof(wj_route));
    device->first_route = wj_allocate(node, WJ_MEMORY_LOCAL, outputs + 1, sizeof(uint32_t));
    device->ramps = wj_allocate(node, WJ_MEMORY_STATE, outputs, sizeof(wj_ramp));
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, device->routes, setup->routes, routes * sizeof(wj_route)));
    WJ_TRY(
        node->host->upload(node, device->first_route, setup->first_route, (outputs + 1) * sizeof(uint32_t)));
    return create_stages(node, self, filters);
}

static wj_status work_on(wj_node *node, uint32_t level, const wj_block *block)
{
    const convolver *self = node->state;
    const wj_cuda_stage *stage = &self->device.stages[level];
    WJ_TRY(wj_launch_windows(node, &self->device, level, block));
    WJ_TRY(node->host->run_fft(node, self->forward[level], stage->windows, stage->bins));
    WJ_TRY(wj_launch_products(node, &self->device, level, block));
    WJ_TRY(node->host->run_fft(node, self->inverse[level], stage->product, stage->results));
    return wj_launch_keep_tails(node, &self->device, level, block);
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const convolver *self = node->state;
    WJ_TRY(work_on(node, 0, block));
    return wj_launch_mix_down(node, &self->device, block);
}

static wj_status after(wj_node *node, const wj_block *block)
{
    const convolver *self = node->state;
    for (uint32_t level = 1; level < self->device.stage_count; level++)
        WJ_TRY(work_on(node, level, block));
    return WJ_OK;
}

const wj_half wj_convolve_cuda = {
    .size = sizeof(wj_half), .name = "convolve", .create = create, .process = process, .after = after};
