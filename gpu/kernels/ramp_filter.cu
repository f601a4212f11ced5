#include "launch.cuh"
#include "plugins/tomography/ramp_half.h"

namespace
{

// Each kernel has a block for every `max_threads` values of every row.
__device__ size_t row_of_block()
{
    return blockIdx.x;
}

__device__ uint32_t place_in_row()
{
    return blockIdx.y * blockDim.x + threadIdx.x;
}

dim3 blocks_over(size_t rows, uint32_t length)
{
    return {static_cast<unsigned>(rows), blocks_for(length, max_threads)};
}

__global__ void pad_rows(wj_row_filter filter, const float *in)
{
    const size_t row = row_of_block(), i = place_in_row();
    if (i < filter.size)
        filter.padded[row * filter.size + i] = i < filter.length ? in[row * filter.length + i] : 0;
}

__global__ void multiply_bins(wj_row_filter filter)
{
    const uint32_t k = place_in_row();
    if (k < filter.bins) {
        float2 *bin = reinterpret_cast<float2 *>(filter.spectra) + row_of_block() * filter.bins + k;
        *bin = {bin->x * filter.response[k], bin->y * filter.response[k]};
    }
}

__global__ void crop_rows(wj_row_filter filter, float *out)
{
    const size_t row = row_of_block(), i = place_in_row();
    if (i < filter.length)
        out[row * filter.length + i] = filter.padded[row * filter.size + i];
}

wj_status pad(wj_node *node, const wj_row_filter *filter, const float *in, size_t rows)
{
    pad_rows<<<blocks_over(rows, filter->size), max_threads, 0, stream_of(node)>>>(*filter, in);
    return wj_launched(node->error);
}

wj_status multiply(wj_node *node, const wj_row_filter *filter)
{
    multiply_bins<<<blocks_over(filter->rows, filter->bins), max_threads, 0, stream_of(node)>>>(*filter);
    return wj_launched(node->error);
}

wj_status crop(wj_node *node, const wj_row_filter *filter, float *out, size_t rows)
{
    crop_rows<<<blocks_over(rows, filter->length), max_threads, 0, stream_of(node)>>>(*filter, out);
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    return wj_ramp_filter_create(node, &wj_rows_on_cuda);
}

const kernel_list kernels(pad_rows, multiply_bins, crop_rows);

} // namespace

const wj_row_arithmetic wj_rows_on_cuda = {pad, multiply, crop};

const wj_half wj_ramp_filter_cuda = {
    .size = sizeof(wj_half), .name = "ramp_filter", .create = create, .consume = wj_ramp_filter_consume};
