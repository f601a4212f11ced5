#include "launch.cuh"
#include "plugins/tomography/ramp_half.h"

namespace
{

// Each kernel has one or more blocks along every row.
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

// A thread has several loads under way at once, so that this is as fast as a plain copy.
constexpr unsigned fill_steps = 4;

__global__ void fill_rows(const __grid_constant__ wj_gaps gaps, const float *in, float *out, uint32_t stride)
{
    const size_t row = row_of_block();
    const uint32_t first = blockIdx.y * fill_steps * blockDim.x + threadIdx.x;
    in += row * gaps.columns;
    out += row * stride;
    float values[fill_steps];
#pragma unroll
    for (unsigned k = 0, i = first; k < fill_steps; k++, i += blockDim.x)
        values[k] = i < gaps.columns ? in[i] : 0;
#pragma unroll
    for (unsigned k = 0, i = first; k < fill_steps; k++, i += blockDim.x) {
        if (wj_is_gap(values[k]))
            atomicAdd(gaps.filled, static_cast<unsigned long long>(wj_fill_gap(&gaps, in, row, i, out)));
        else if (i < stride)
            out[i] = values[k];
    }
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

wj_status fill(wj_node *node, const wj_gaps *gaps, const float *in, size_t rows, float *out, uint32_t stride)
{
    fill_rows<<<blocks_over(rows, blocks_for(stride, fill_steps)), max_threads, 0, stream_of(node)>>>(
        *gaps, in, out, stride);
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

const kernel_list kernels(fill_rows, multiply_bins, crop_rows);

} // namespace

const wj_row_arithmetic wj_rows_on_cuda = {fill, multiply, crop};

const wj_half wj_ramp_filter_cuda = {.size = sizeof(wj_half),
                                     .name = "ramp_filter",
                                     .create = create,
                                     .consume = wj_ramp_filter_consume,
                                     .flush = wj_ramp_filter_flush};
