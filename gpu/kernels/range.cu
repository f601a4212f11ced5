#include "launch.cuh"
#include "plugins/radar/range.h"

namespace
{

struct ranger {
    wj_fft *fft; // always of a full batch, so that a row's result does not depend on its company
    float *weights;
    wj_complex *padded, *transformed, *profiles;
};

__global__ void pad(wj_range_plan plan, ranger self, const float *in, size_t rows)
{
    const size_t at = global_thread(), row = at / plan.fft_size;
    if (row < rows)
        self.padded[at] = wj_range_point(plan, self.weights, in, row, at % plan.fft_size);
}

__global__ void shift(wj_range_plan plan, ranger self, size_t rows)
{
    const size_t at = global_thread(), row = at / plan.bins;
    if (row < rows)
        self.profiles[at] = self.transformed[row * plan.fft_size + wj_range_source_bin(plan, at % plan.bins)];
}

wj_status create(wj_node *node, const wj_value *)
{
    const wj_range_plan &plan = *static_cast<wj_range_plan *>(node->setup);
    auto *self = allocate<ranger>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    const size_t rows = node->out_shape->max_batch * plan.rows;
    self->weights = allocate<float>(node, WJ_MEMORY_LOCAL, plan.samples);
    self->padded = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, rows * plan.fft_size);
    self->transformed = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, rows * plan.fft_size);
    self->profiles = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, rows * plan.bins);
    self->fft = node->host->plan_fft(node, WJ_FFT_INVERSE, plan.fft_size, rows);
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, self->weights, plan.weights, plan.samples * sizeof(float)));
    return node->host->run_fft(node, self->fft, self->padded, self->transformed); // loads cuFFT's kernels now
}

wj_status transform(wj_node *node, const wj_batch *batch)
{
    const wj_range_plan &plan = *static_cast<wj_range_plan *>(node->setup);
    const ranger &self = *static_cast<ranger *>(node->state);
    const size_t rows = batch->count * plan.rows;
    pad<<<blocks_for(rows * plan.fft_size, max_threads), max_threads, 0, stream_of(node)>>>(
        plan, self, static_cast<const float *>(batch->data), rows);
    WJ_TRY(wj_launched(node->error));
    WJ_TRY(node->host->run_fft(node, self.fft, self.padded, self.transformed));
    shift<<<blocks_for(rows * plan.bins, max_threads), max_threads, 0, stream_of(node)>>>(plan, self, rows);
    WJ_TRY(wj_launched(node->error));
    const wj_batch profiles = {batch->count, self.profiles, batch->stamps};
    return node->host->emit(node, &profiles);
}

wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_in_pieces(node, batch, transform);
}

const kernel_list kernels(pad, shift);

} // namespace

const wj_half wj_range_cuda = {
    .size = sizeof(wj_half), .name = "range", .create = create, .consume = consume};
