#include "launch.cuh"
#include "plugins/radar/range/range.h"

namespace
{

// Transforms are always of a full batch, so that a row's result does not depend on its company.
struct ranger {
    wj_fft *forward, *inverse, *of_kernels;
    float *weights;
    wj_range_phases *phases, *host_phases; // for each frame of `fmcw`: on the device, and on the host
    wj_complex *rows, *others, *profiles;
    wj_complex *kernels; // spectra: one for each frame of `fmcw`, and one for all of `pulse`
};

__device__ wj_range_phases phases_for(const wj_range_plan &plan, const ranger &self, size_t row)
{
    return self.phases ? self.phases[row / plan.rows] : plan.phases;
}

__global__ void make_chirps(wj_range_plan plan, ranger self, size_t frames)
{
    const size_t at = global_thread(), frame = at / plan.fft_size;
    if (frame < frames)
        self.rows[at] = wj_range_chirp(&plan, &self.phases[frame], at % plan.fft_size);
}

__global__ void pad(wj_range_plan plan, ranger self, const float *in, size_t rows)
{
    const size_t at = global_thread(), row = at / plan.fft_size;
    if (row >= rows)
        return;
    const wj_range_phases phases = phases_for(plan, self, row);
    self.rows[at] = wj_range_point(&plan, &phases, self.weights, in, row, at % plan.fft_size);
}

__global__ void apply_kernels(wj_range_plan plan, ranger self, size_t rows)
{
    const size_t at = global_thread(), row = at / plan.fft_size, kernel = self.phases ? row / plan.rows : 0;
    const uint32_t i = at % plan.fft_size;
    if (row < rows)
        self.rows[at] = wj_range_filter(&plan, self.others[at], self.kernels[kernel * plan.fft_size + i], i);
}

__global__ void pick(wj_range_plan plan, ranger self, size_t rows)
{
    const size_t at = global_thread(), row = at / plan.bins;
    if (row >= rows)
        return;
    const wj_range_phases phases = phases_for(plan, self, row);
    self.profiles[at] = wj_range_bin(&plan, &phases, self.others + row * plan.fft_size, at % plan.bins);
}

wj_status create_kernels(wj_node *node, const wj_range_setup &setup, ranger *self)
{
    const wj_range_plan &plan = setup.plan;
    const size_t count = setup.kernel ? 1 : plan.max_batch;
    if (!setup.kernel) {
        self->phases = allocate<wj_range_phases>(node, WJ_MEMORY_LOCAL, count);
        self->host_phases = allocate<wj_range_phases>(node, WJ_MEMORY_HOST, count);
    }
    self->kernels = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, count * plan.fft_size);
    self->forward = node->host->plan_fft(node, WJ_FFT_FORWARD, plan.fft_size, plan.max_batch * plan.rows);
    self->of_kernels = node->host->plan_fft(node, WJ_FFT_FORWARD, plan.fft_size, count);
    WJ_TRY(node->error->status);
    if (setup.kernel)
        WJ_TRY(node->host->upload(node, self->rows, setup.kernel, plan.fft_size * sizeof(wj_complex)));
    WJ_TRY(node->host->run_fft(node, self->of_kernels, self->rows, self->kernels));
    return node->host->run_fft(node, self->forward, self->rows, self->others);
}

// Each transform is run once, which loads cuFFT's kernels now.
wj_status create(wj_node *node, const wj_value *)
{
    const wj_range_setup &setup = *static_cast<wj_range_setup *>(node->setup);
    const wj_range_plan &plan = setup.plan;
    auto *self = allocate<ranger>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    const size_t rows = plan.max_batch * plan.rows;
    self->weights = allocate<float>(node, WJ_MEMORY_LOCAL, plan.samples);
    self->rows = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, rows * plan.fft_size);
    self->others = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, rows * plan.fft_size);
    self->profiles = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, rows * plan.bins);
    self->inverse = node->host->plan_fft(node, WJ_FFT_INVERSE, plan.fft_size, rows);
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, self->weights, setup.weights, plan.samples * sizeof(float)));
    if (plan.waveform != WJ_STEPPED)
        WJ_TRY(create_kernels(node, setup, self));
    if (setup.prepare)
        WJ_TRY(setup.prepare(node));
    return node->host->run_fft(node, self->inverse, self->rows, self->others);
}

wj_status follow_ramps(wj_node *node, const wj_batch *batch)
{
    const wj_range_setup &setup = *static_cast<wj_range_setup *>(node->setup);
    const ranger &self = *static_cast<ranger *>(node->state);
    for (size_t frame = 0; frame < batch->count; frame++)
        self.host_phases[frame] = setup.phases_of(node, batch, frame);
    WJ_TRY(node->host->upload(node, self.phases, self.host_phases, batch->count * sizeof *self.host_phases));
    make_chirps<<<blocks_for(batch->count * setup.plan.fft_size, max_threads), max_threads, 0,
                  stream_of(node)>>>(setup.plan, self, batch->count);
    WJ_TRY(wj_launched(node->error));
    return node->host->run_fft(node, self.of_kernels, self.rows, self.kernels);
}

wj_status transform(wj_node *node, const wj_batch *batch)
{
    const wj_range_plan &plan = static_cast<wj_range_setup *>(node->setup)->plan;
    const ranger &self = *static_cast<ranger *>(node->state);
    const size_t rows = batch->count * plan.rows;
    const unsigned blocks = blocks_for(rows * plan.fft_size, max_threads);
    if (self.phases)
        WJ_TRY(follow_ramps(node, batch));
    pad<<<blocks, max_threads, 0, stream_of(node)>>>(plan, self, static_cast<const float *>(batch->data),
                                                     rows);
    WJ_TRY(wj_launched(node->error));
    if (self.kernels) {
        WJ_TRY(node->host->run_fft(node, self.forward, self.rows, self.others));
        apply_kernels<<<blocks, max_threads, 0, stream_of(node)>>>(plan, self, rows);
        WJ_TRY(wj_launched(node->error));
    }
    WJ_TRY(node->host->run_fft(node, self.inverse, self.rows, self.others));
    pick<<<blocks_for(rows * plan.bins, max_threads), max_threads, 0, stream_of(node)>>>(plan, self, rows);
    return wj_launched(node->error);
}

wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_range_consume(node, batch, static_cast<ranger *>(node->state)->profiles, transform);
}

const kernel_list kernels(make_chirps, pad, apply_kernels, pick);

} // namespace

const wj_half wj_range_cuda = {
    .size = sizeof(wj_half), .name = "range", .create = create, .consume = consume, .flush = wj_range_flush};
