// The kernel that adds a group of pulses to an image.
//
// A block has a tile. It copies the bins that the tile can see of each pulse into shared memory, as straight
// lines over the distance from one bin's edge. An update then takes no clamp, no fraction and no global
// address.
#pragma once

#include "launch.cuh"
#include "plugins/radar/sar/maths.h"

namespace
{

// A thread has every other pixel of half a column. So they lie close together, and a quarter of a warp lies
// in a patch of 4 x 2, whose bins are in different banks.
constexpr unsigned pixels_per_thread = 8, row_stride = 2, half_tile = pixels_per_thread * row_stride;
constexpr unsigned tile_threads = WJ_SAR_TILE * WJ_SAR_TILE / pixels_per_thread;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr unsigned tiles_per_processor = 8; // it holds only 1,024 threads
#else
constexpr unsigned tiles_per_processor = 9;
#endif

// At this many times the reach of a thread's pixels, a cubic through them is as good as float32.
constexpr float far_field = 64;
// Within this many reaches of a tile, one Newton step is not, and the pulse takes the plain path.
constexpr float close_field = 2;

// Added to a float while rounding down, this leaves its floor in the low bits.
constexpr float floor_magic = 0x1.8p23F;

struct pulse_group {
    wj_sar_pulse pulses[WJ_SAR_GROUP];
    uint32_t count;
};

struct scales {
    float bins_per_m, bin_m, radians_per_m, range_power;
    float close_m, far_m;            // where the paths change
    float rows_m[pixels_per_thread]; // a thread's pixels, from their middle
    uint32_t last_bin;
    uint32_t half_window;      // in bins; 0 if none are copied
    uint32_t pulses_per_round; // whose windows fit at once
};

// A pulse as seen from the edge of the bin that holds the tile's centre, at `range_m`. For a pixel at (u, v),
// the square of the range is greater than that by u (u + twice_x) + v (v + twice_y) + excess.
struct alignas(16) sight {
    float twice_x, twice_y, excess, phase;
    float range_m, half_inverse, square, twice_range;
};

struct pixel_column {
    float u, v; // its middle
    unsigned first_row;
    wj_complex sum[pixels_per_thread];
};

__device__ sight sight_of(const wj_sar_view &centre, const scales &scale)
{
    const float past_edge = centre.fraction * scale.bin_m, range_m = centre.range_m - past_edge;
    return {centre.twice_x,
            centre.twice_y,
            past_edge * (centre.range_m + range_m),
            centre.phase - past_edge * scale.radians_per_m,
            range_m,
            0.5F / range_m,
            range_m * range_m,
            2 * range_m};
}

__device__ float fast_inverse_root(float x)
{
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}

template <bool is_weighted>
__device__ void add_echo(wj_complex &sum, float4 line, float along, float range_m, float phase,
                         const scales &scale)
{
    float re = fmaf(along, line.z, line.x), im = fmaf(along, line.w, line.y), sine, cosine;
    if (is_weighted) {
        const float weight = __powf(fabsf(range_m), scale.range_power);
        re *= weight;
        im *= weight;
    }
    __sincosf(phase, &sine, &cosine);
    sum.re = fmaf(re, cosine, fmaf(-im, sine, sum.re));
    sum.im = fmaf(re, sine, fmaf(im, cosine, sum.im));
}

// How much further a pixel is than `seen.range_m`. The Newton step wins back what the subtraction loses.
__device__ float find_beyond(const sight &seen, float u, float v, float &inverse_range)
{
    const float gain = fmaf(v, v + seen.twice_y, fmaf(u, u + seen.twice_x, seen.excess));
    inverse_range = fast_inverse_root(seen.square + gain);
    const float rough = fmaf(seen.square + gain, inverse_range, -seen.range_m);
    return fmaf(fmaf(-rough, seen.twice_range + rough, gain), seen.half_inverse, rough);
}

// `lines` points at the middle of the pulse's window.
template <bool is_far, bool is_weighted>
__device__ void add_from_window(pixel_column &column, const sight &seen, const float4 *lines,
                                const scales &scale)
{
    const uint32_t base =
        static_cast<uint32_t>(__cvta_generic_to_shared(lines)) - __float_as_uint(floor_magic) * 16U;
    float inverse;
    const float middle = find_beyond(seen, column.u, column.v, inverse);
    const float first = fmaf(0.5F, seen.twice_y, column.v) * inverse;
    const float second = fmaf(-first, first, 1) * (0.5F * inverse), third = -first * inverse * second;
#pragma unroll
    for (unsigned j = 0; j < pixels_per_thread; j++) {
        const float h = scale.rows_m[j];
        const float beyond = is_far ? fmaf(h, fmaf(h, fmaf(h, third, second), first), middle)
                                    : find_beyond(seen, column.u, column.v + h, inverse);
        const uint32_t address =
            base + __float_as_uint(__fmaf_rd(beyond, scale.bins_per_m, floor_magic)) * 16U;
        add_echo<is_weighted>(column.sum[j], *static_cast<const float4 *>(__cvta_shared_to_generic(address)),
                              beyond, seen.range_m + beyond, fmaf(beyond, scale.radians_per_m, seen.phase),
                              scale);
    }
}

// For any geometry, from global memory.
template <bool is_weighted>
__device__ void add_plainly(pixel_column &column, const wj_sar_view &centre, double y_step,
                            const float4 *bins, const scales &scale)
{
    const float column_term = column.u * (column.u + centre.twice_x);
    const uint32_t base = static_cast<uint32_t>(centre.bin) - __float_as_uint(floor_magic);
#pragma unroll
    for (unsigned j = 0; j < pixels_per_thread; j++) {
        const float v = wj_sar_offset(column.first_row + j * row_stride, y_step);
        const float gain = fmaf(v, v + centre.twice_y, column_term),
                    square = wj_sar_square(centre, column.u, v);
        const float beyond = __fdividef(gain, fmaf(square, fast_inverse_root(square), centre.range_m));
        const float position = fmaf(beyond, scale.bins_per_m, centre.fraction),
                    whole = __fadd_rd(position, floor_magic);
        add_echo<is_weighted>(column.sum[j], __ldg(bins + min(base + __float_as_uint(whole), scale.last_bin)),
                              position - (whole - floor_magic), centre.range_m + beyond,
                              fmaf(beyond, scale.radians_per_m, centre.phase), scale);
    }
}

// A warp for each pulse.
__device__ void fill_windows(float4 *windows, const wj_sar_view *views, const float4 *bins, uint32_t count,
                             const scales &scale)
{
    const int half = static_cast<int>(scale.half_window);
    for (int k = static_cast<int>(threadIdx.x % warp_size) - half; k < half; k += warp_size) {
#pragma unroll 4
        for (uint32_t p = threadIdx.x / warp_size; p < count; p += tile_threads / warp_size) {
            const float4 bin = __ldg(bins + p * (scale.last_bin + 1) +
                                     min(static_cast<uint32_t>(views[p].bin + k), scale.last_bin));
            windows[(2 * p + 1) * half + k] = {fmaf(-k, bin.z, bin.x), fmaf(-k, bin.w, bin.y),
                                               bin.z * scale.bins_per_m, bin.w * scale.bins_per_m};
        }
    }
}

template <bool is_weighted>
__global__ void __launch_bounds__(tile_threads, tiles_per_processor)
    backproject(const __grid_constant__ wj_sar_grid grid, const __grid_constant__ pulse_group group,
                const __grid_constant__ scales scale, const float4 *bins, float2 *image, bool is_first)
{
    extern __shared__ float4 windows[];
    __shared__ wj_sar_view views[WJ_SAR_GROUP];
    __shared__ sight sights[WJ_SAR_GROUP];
    if (threadIdx.x < group.count) {
        const wj_sar_view centre = views[threadIdx.x] =
            wj_sar_look(&grid, blockIdx.x, blockIdx.y, group.pulses[threadIdx.x]);
        sights[threadIdx.x] = sight_of(centre, scale);
    }
    const unsigned i = threadIdx.x / row_stride % WJ_SAR_TILE;
    const unsigned first_row =
        threadIdx.x / (row_stride * WJ_SAR_TILE) * half_tile + threadIdx.x % row_stride;
    pixel_column column = {wj_sar_offset(i, grid.x_step),
                           wj_sar_offset(first_row + half_tile / 2 - 1, grid.y_step), first_row};

    for (uint32_t first = 0; first < group.count; first += scale.pulses_per_round) {
        const uint32_t count = min(scale.pulses_per_round, group.count - first);
        const float4 *profiles = bins + static_cast<size_t>(first) * grid.bins,
                     *lines = windows + scale.half_window;
        __syncthreads();
        fill_windows(windows, views + first, profiles, count, scale);
        __syncthreads();
        for (uint32_t p = 0; p < count; p++, lines += 2 * scale.half_window) {
            const sight seen = sights[first + p];
            if (seen.range_m > scale.far_m)
                add_from_window<true, is_weighted>(column, seen, lines, scale);
            else if (seen.range_m > scale.close_m)
                add_from_window<false, is_weighted>(column, seen, lines, scale);
            else
                add_plainly<is_weighted>(column, views[first + p], grid.y_step,
                                         profiles + static_cast<size_t>(p) * grid.bins, scale);
        }
    }

    const size_t x = blockIdx.x * WJ_SAR_TILE + i;
#pragma unroll
    for (unsigned j = 0; j < pixels_per_thread; j++) {
        const size_t y = blockIdx.y * WJ_SAR_TILE + first_row + j * row_stride;
        if (x < grid.width && y < grid.height) {
            float2 *pixel = &image[y * grid.width + x];
            if (is_first) {
                *pixel = {column.sum[j].re, column.sum[j].im};
            } else { // no other thread has this pixel, but an atomic need not wait for the old value
                atomicAdd(&pixel->x, column.sum[j].re);
                atomicAdd(&pixel->y, column.sum[j].im);
            }
        }
    }
}

// Windows do not pay if a tile sees very many bins, and lose precision if it sees less than two.
scales scales_for(const wj_sar_grid &grid)
{
    constexpr uint32_t most_lines = 1280, widest_half = 384;
    const double radius_m = hypot(wj_sar_offset(0, grid.x_step), wj_sar_offset(0, grid.y_step));
    const double radius = radius_m * grid.bins_per_m;
    scales scale = {.bins_per_m = static_cast<float>(grid.bins_per_m),
                    .bin_m = static_cast<float>(1 / grid.bins_per_m),
                    .radians_per_m = static_cast<float>(2 * M_PI * grid.turns_per_m),
                    .range_power = grid.range_power,
                    .close_m = INFINITY,
                    .far_m = INFINITY,
                    .last_bin = grid.bins - 1,
                    .pulses_per_round = WJ_SAR_GROUP};
    for (unsigned j = 0; j < pixels_per_thread; j++)
        scale.rows_m[j] = static_cast<float>((j * row_stride + 1.0 - half_tile / 2) * grid.y_step);
    if (radius >= 1 && radius + 2 <= widest_half) {
        const float reach_m = static_cast<float>(radius_m + 1 / grid.bins_per_m);
        scale.close_m = close_field * reach_m;
        scale.far_m = fmaxf(reach_m + far_field * fabsf(scale.rows_m[0]), scale.close_m);
        scale.half_window = static_cast<uint32_t>(ceil(radius + 1.01));
        scale.pulses_per_round =
            blocks_for(WJ_SAR_GROUP, blocks_for(WJ_SAR_GROUP, most_lines / (2 * scale.half_window)));
    }
    return scale;
}

} // namespace
