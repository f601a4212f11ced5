#include "convolve.h"
#include "launch.cuh"
#include "outlet.cuh"
#include "short_fft.cuh"

#include <algorithm>

namespace
{

// A thread takes two bins with one 16-byte load, so a tile is eight threads wide.
constexpr unsigned tile_threads = WJ_TILE_BINS / 2;

// Every filter of noise has taps in every partition, so a row's number gives its filter and its partition.
__global__ void make_noise(wj_cuda_level level, wj_noise noise, size_t first_row, size_t count)
{
    const wj_level sizes = level.layout.sizes;
    const size_t at = global_thread(), row = first_row + at / sizes.fft_size;
    if (row >= first_row + count)
        return;
    const uint32_t i = at % sizes.fft_size, tap = sizes.first_tap + row % sizes.partitions * sizes.block + i;
    const bool is_tap = i < sizes.block && tap < sizes.end_tap;
    level.windows[at] =
        is_tap ? wj_noise_tap(noise, row / sizes.partitions, tap) / static_cast<float>(sizes.fft_size) : 0;
}

// Each thread has one bin of `level.bins`. This is the row of that bin.
__device__ size_t row_of_thread(const wj_cuda_level &level)
{
    return global_thread() / (level.layout.sizes.fft_size / 2);
}

// Where a bin lies in an array of [tile][places][16].
__device__ size_t tiled(uint32_t bin, size_t places, size_t place)
{
    return (bin / WJ_TILE_BINS * places + place) * WJ_TILE_BINS + bin % WJ_TILE_BINS;
}

// Copies this thread's bin into such an array.
__device__ void store_bin(const wj_cuda_level &level, wj_complex *tiles, size_t places, size_t place)
{
    const uint32_t half = level.layout.sizes.fft_size / 2, bin = global_thread() % half;
    const wj_complex *bins = level.bins + row_of_thread(level) * (half + 1);
    const wj_complex value = bin ? bins[bin] : wj_complex{bins[0].re, bins[half].re};
    tiles[tiled(bin, places, place)] = value;
}

__global__ void store_filters(wj_cuda_level level, size_t first_row, size_t count)
{
    if (row_of_thread(level) < count)
        store_bin(level, level.filters, level.layout.rows, first_row + row_of_thread(level));
}

__global__ void store_spectra(wj_cuda_level level, const uint64_t *clock)
{
    if (row_of_thread(level) >= level.layout.inputs)
        return;
    const wj_delay_line line = level.layout.lines[row_of_thread(level)];
    const wj_level_time time = wj_level_time_at(level.layout.sizes, *clock);
    if (time.phase == 0)
        store_bin(level, level.spectra, level.layout.places, line.place + time.cycle % line.depth);
}

// The whole block hands `put` each sample of its input's window, with its number. The last `fresh` are not in
// the history yet.
template <typename Put>
__device__ void read_window(const wj_cuda_level &level, uint64_t cycle, float *history, uint32_t ring,
                            const wj_block &block, uint32_t fresh, Put put)
{
    const size_t input = level.layout.lines[blockIdx.x].input;
    const uint32_t size = level.layout.sizes.fft_size,
                   start = static_cast<uint32_t>(cycle * level.layout.sizes.block) - size;
    for (uint32_t i = threadIdx.x; i < size; i += blockDim.x) {
        float &stored = history[input * ring + ((start + i) & (ring - 1))];
        if (i >= size - fresh)
            stored = block.in[input * fresh + i - (size - fresh)];
        put(i, stored);
    }
}

// A block for each input.
__global__ void make_windows(wj_cuda_level level, float *history, uint32_t ring, wj_block block,
                             uint32_t fresh)
{
    const wj_level_time time = wj_level_time_at(level.layout.sizes, *block.clock);
    float *window = level.windows + static_cast<size_t>(blockIdx.x) * level.layout.sizes.fft_size;
    if (time.phase == 0)
        read_window(level, time.cycle, history, ring, block, fresh,
                    [&](uint32_t i, float sample) { window[i] = sample; });
}

// For a short head, all of make_windows, the transform and store_spectra.
__global__ void make_head_spectra(wj_cuda_level level, float *history, uint32_t ring, wj_block block)
{
    __shared__ float2 points[WJ_SHORT_HEAD];
    const wj_delay_line line = level.layout.lines[blockIdx.x];
    const uint64_t cycle = wj_level_time_at(level.layout.sizes, *block.clock).cycle;
    const uint32_t size = level.layout.sizes.fft_size;
    read_window(level, cycle, history, ring, block, block.frames, [&](uint32_t i, float sample) {
        points[reversed(i, size)] = {sample, 0};
    });
    transform<WJ_SHORT_HEAD>(points, size, -1);
    for (uint32_t bin = threadIdx.x; bin < size / 2; bin += blockDim.x)
        level.spectra[tiled(bin, level.layout.places, line.place + cycle % line.depth)] = {
            points[bin].x, bin ? points[bin].y : points[size / 2].x};
}

__device__ float4 operator+(float4 a, float4 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

// Adds up the threads that hold the same two bins, in a fixed order. The first eight get the totals.
__device__ float4 sum_over_block(float4 sum)
{
    __shared__ float4 partial[max_threads / warp_size][tile_threads];
    for (unsigned offset = tile_threads; offset < warp_size; offset *= 2)
        sum = sum + float4{__shfl_xor_sync(~0U, sum.x, offset), __shfl_xor_sync(~0U, sum.y, offset),
                           __shfl_xor_sync(~0U, sum.z, offset), __shfl_xor_sync(~0U, sum.w, offset)};
    if (threadIdx.x % warp_size < tile_threads)
        partial[threadIdx.x / warp_size][threadIdx.x % warp_size] = sum;
    __syncthreads();
    for (unsigned warp = 1; threadIdx.x < tile_threads && warp < blockDim.x / warp_size; warp++)
        sum = sum + partial[warp][threadIdx.x];
    return sum;
}

// A block for each slot and each of this phase's tiles. Its threads share out the terms' partitions.
// The filters are read once a cycle and streamed; the spectra are shared by all outputs and stay in the
// cache.
__global__ __launch_bounds__(max_threads) void multiply(wj_cuda_level level, const uint64_t *clock)
{
    const wj_level sizes = level.layout.sizes;
    const wj_level_time time = wj_level_time_at(sizes, *clock);
    const uint32_t tiles = wj_level_tiles(sizes), width = level.layout.width;
    const size_t tile = time.phase * tiles / sizes.periods + blockIdx.y;
    if (tile >= (time.phase + 1) * tiles / sizes.periods)
        return;

    const uint32_t lane = threadIdx.x % tile_threads, newest = time.cycle % sizes.partitions;
    const uint32_t *first_term = level.layout.first_term + blockIdx.x;
    const wj_term *terms = level.layout.terms + first_term[0];
    const uint32_t items = (first_term[1] - first_term[0]) * width;
    const float4 *filters =
        reinterpret_cast<float4 *>(level.filters) + tile * level.layout.rows * tile_threads + lane;
    const float4 *spectra =
        reinterpret_cast<float4 *>(level.spectra) + tile * level.layout.places * tile_threads + lane;

    float4 sum = {};
    float im_im = 0; // of the first bin, kept apart because bin 0 holds two real numbers
#pragma unroll 4
    for (uint32_t item = threadIdx.x / tile_threads; item < items; item += blockDim.x / tile_threads) {
        const wj_term term = terms[item / width];
        const uint32_t k = item % width,
                       at = wj_line_position(sizes, time.cycle, newest, term.depth, term.partition + k);
        const float4 h = __ldcs(filters + static_cast<size_t>(term.row + k) * tile_threads);
        const float4 x = spectra[static_cast<size_t>(term.place + at) * tile_threads];
        sum.x += x.x * h.x;
        im_im += x.y * h.y;
        sum.y += x.x * h.y + x.y * h.x;
        sum.z += x.z * h.z - x.w * h.w;
        sum.w += x.z * h.w + x.w * h.z;
    }
    const bool has_bin_0 = tile == 0 && lane == 0;
    sum = sum_over_block({has_bin_0 ? sum.x : sum.x - im_im, has_bin_0 ? im_im : sum.y, sum.z, sum.w});

    if (threadIdx.x < tile_threads) {
        wj_complex *bins = level.sums + static_cast<size_t>(blockIdx.x) * (sizes.fft_size / 2 + 1);
        bins[tile * WJ_TILE_BINS + 2 * lane] = {sum.x, has_bin_0 ? 0 : sum.y};
        bins[tile * WJ_TILE_BINS + 2 * lane + 1] = {sum.z, sum.w};
        if (has_bin_0)
            bins[sizes.fft_size / 2] = {sum.y, 0};
    }
}

template <typename T>
__global__ void copy_at_cycle_end(wj_level level, const uint64_t *clock, T *to, const T *from, size_t count)
{
    if (wj_level_time_at(level, *clock).phase != level.periods - 1)
        return;
    for (size_t i = global_thread(); i < count; i += static_cast<size_t>(gridDim.x) * blockDim.x)
        to[i] = from[i];
}

template <typename T>
void launch_copy(wj_node *node, wj_level level, const wj_block *block, T *to, const T *from, size_t count)
{
    if (to != from)
        copy_at_cycle_end<<<blocks_for(count, 8 * max_threads), max_threads, 0, stream_of(node)>>>(
            level, block->clock, to, from, count);
}

__device__ size_t slot_of(const wj_layout &layout, size_t output)
{
    return layout.slots ? layout.slots[output] : output;
}

// The whole block takes a short head's sums back to samples. Returns the period's.
__device__ const float2 *transform_head(const wj_cuda_level &head, size_t slot)
{
    __shared__ float2 points[WJ_SHORT_HEAD];
    const uint32_t size = head.layout.sizes.fft_size;
    const wj_complex *bins = head.sums + slot * (size / 2 + 1);
    for (uint32_t i = threadIdx.x; i <= size / 2; i += blockDim.x) {
        const wj_complex bin = bins[i];
        points[reversed((size - i) & (size - 1), size)] = {bin.re, -bin.im};
        points[reversed(i, size)] = {bin.re, bin.im};
    }
    transform<WJ_SHORT_HEAD>(points, size, 1);
    return points + size - head.layout.sizes.block;
}

// A block for each output.
__global__ void mix_down(const __grid_constant__ wj_cuda_convolver self, wj_block block, uint32_t ramp_frames,
                         const __grid_constant__ wj_outlet outlet)
{
    __shared__ const float *sources[WJ_MAX_LEVELS]; // this period's samples from each level, or NULL
    const size_t output = blockIdx.x, head_slot = slot_of(self.levels->layout, output);
    const wj_ramp ramp =
        wj_ramp_aim(self.ramps[output], ramp_frames, static_cast<const float *>(block.coefficients)[output]);
    if (const uint32_t s = threadIdx.x; s < WJ_MAX_LEVELS) {
        const wj_level sizes = self.levels[s].layout.sizes;
        const bool is_kept = s < self.level_count && !(s == 0 && self.has_short_head);
        const size_t slot = is_kept ? slot_of(self.levels[s].layout, output) : WJ_NO_SLOT;
        sources[s] = slot == WJ_NO_SLOT ? nullptr
                                        : self.levels[s].kept + (slot + 1) * sizes.fft_size - sizes.block +
                                              wj_level_time_at(sizes, *block.clock).phase * block.frames;
    }
    const float2 *head =
        self.has_short_head && head_slot != WJ_NO_SLOT ? transform_head(*self.levels, head_slot) : nullptr;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x) {
        float sum = head ? head[i].x : 0;
#pragma unroll // so that the loads wait for memory side by side
        for (uint32_t s = 0; s < WJ_MAX_LEVELS; s++)
            sum += sources[s] ? sources[s][i] : 0;
        block.out[output * block.frames + i] = sum * wj_ramp_level(ramp, ramp_frames, i + 1);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        self.ramps[output] = wj_ramp_advance(ramp, block.frames);
    pass_outlet(outlet);
}

void launch_multiply(wj_node *node, const wj_cuda_level &level, const wj_block *block)
{
    const size_t items = static_cast<size_t>(std::max(level.layout.most_terms, 1U)) * level.layout.width;
    const dim3 grid(level.layout.outputs,
                    blocks_for(wj_level_tiles(level.layout.sizes), level.layout.sizes.periods));
    multiply<<<grid, threads_for(items * tile_threads), 0, stream_of(node)>>>(level, block->clock);
}

const kernel_list kernels(make_noise, store_filters, store_spectra, make_windows, make_head_spectra, multiply,
                          copy_at_cycle_end<float>, copy_at_cycle_end<wj_complex>, mix_down);

} // namespace

wj_status wj_launch_noise(wj_node *node, const wj_cuda_level *level, size_t first_row, size_t count)
{
    make_noise<<<blocks_for(count * level->layout.sizes.fft_size, max_threads), max_threads, 0,
                 stream_of(node)>>>(*level, static_cast<wj_convolution *>(node->setup)->noise, first_row,
                                    count);
    return wj_launched(node->error);
}

wj_status wj_launch_store_filters(wj_node *node, const wj_cuda_level *level, size_t first_row, size_t count)
{
    store_filters<<<blocks_for(count * level->layout.sizes.fft_size / 2, max_threads), max_threads, 0,
                    stream_of(node)>>>(*level, first_row, count);
    return wj_launched(node->error);
}

wj_status wj_launch_windows(wj_node *node, const wj_cuda_convolver *self, uint32_t index,
                            const wj_block *block)
{
    const wj_cuda_level &level = self->levels[index];
    make_windows<<<level.layout.inputs, std::min(level.layout.sizes.fft_size, 1024U), 0, stream_of(node)>>>(
        level, self->history, self->ring, *block, index == 0 ? block->frames : 0);
    return wj_launched(node->error);
}

wj_status wj_launch_products(wj_node *node, const wj_cuda_convolver *self, uint32_t index,
                             const wj_block *block)
{
    const wj_cuda_level &level = self->levels[index];
    const size_t half = level.layout.sizes.fft_size / 2;
    store_spectra<<<blocks_for(level.layout.inputs * half, max_threads), max_threads, 0, stream_of(node)>>>(
        level, block->clock);
    launch_multiply(node, level, block);
    launch_copy(node, level.layout.sizes, block, level.product, level.sums,
                level.layout.outputs * (half + 1));
    return wj_launched(node->error);
}

wj_status wj_launch_keep_results(wj_node *node, const wj_cuda_convolver *self, uint32_t index,
                                 const wj_block *block)
{
    const wj_cuda_level &level = self->levels[index];
    launch_copy(node, level.layout.sizes, block, level.kept, level.results,
                static_cast<size_t>(level.layout.outputs) * level.layout.sizes.fft_size);
    return wj_launched(node->error);
}

wj_status wj_launch_short_head(wj_node *node, const wj_cuda_convolver *self, const wj_block *block)
{
    const wj_cuda_level &head = self->levels[0];
    make_head_spectra<<<head.layout.inputs, head.layout.sizes.fft_size, 0, stream_of(node)>>>(
        head, self->history, self->ring, *block);
    launch_multiply(node, head, block);
    return wj_launched(node->error);
}

wj_status wj_launch_mix_down(wj_node *node, const wj_cuda_convolver *self, const wj_block *block,
                             wj_outlet outlet)
{
    mix_down<<<self->outputs, threads_for(block->frames), 0, stream_of(node)>>>(
        *self, *block, wj_ramp_frames(node->rate_hz), outlet);
    return wj_launched(node->error);
}
