// Backprojection. A block adds a group of views to one tile, whose sums stay in registers meanwhile.
#pragma once

#include "launch.cuh"
#include "plugins/tomography/tomo/scan.h"

#include <cuda_pipeline.h>

namespace
{

// A block's threads cover a square, and a warp's lie in a patch of 8 x 4, so that they read close together.
constexpr unsigned block_side = 16, block_threads = block_side * block_side;
constexpr unsigned blocks_per_processor = 4; // leaves a thread 64 registers

__device__ uint2 place_in_block()
{
    const unsigned t = threadIdx.x; // its bits, from the lowest: x x y y x x y y
    return {(t & 3) | (t >> 2 & 12), (t >> 2 & 3) | (t >> 4 & 12)};
}

template <unsigned slices>
__device__ void store(const wj_tomo_geometry &g, uint32_t x, uint32_t y, const float (&sums)[slices],
                      wj_tomo_span slab, float *volume, bool is_blank)
{
    if (x >= g.nx || y >= g.ny)
        return;
    const size_t plane = static_cast<size_t>(g.nx) * g.ny;
    const wj_tomo_span zs = wj_tomo_span_of(blockIdx.z, slices, slab.count);
    float *voxel = volume + zs.first * plane + static_cast<size_t>(y) * g.nx + x;
#pragma unroll
    for (unsigned k = 0; k < slices; k++, voxel += plane) {
        if (k < zs.count && is_blank)
            *voxel = sums[k];
        else if (k < zs.count)
            atomicAdd(voxel, sums[k]); // nobody else adds here, but this way no thread waits for a load
    }
}

// Flat beams. Two 16-byte loads serve four slices, and the cache holds the short stretch of each line that a
// tile sees.

constexpr unsigned flat_steps =
    WJ_FLAT_SIDE / block_side; // a thread has this many places along x and along y

template <bool diverges>
__global__ void __launch_bounds__(block_threads, blocks_per_processor)
    project_flat(const __grid_constant__ wj_tomo_geometry g, const __grid_constant__ wj_tomo_group group,
                 const float *arranged, wj_tomo_span slab, float *volume, bool is_blank)
{
    __shared__ wj_tomo_look looks[WJ_FLAT_GROUP];
    const wj_tomo_span xs = wj_tomo_span_of(blockIdx.x, WJ_FLAT_SIDE, g.nx);
    const wj_tomo_span ys = wj_tomo_span_of(blockIdx.y, WJ_FLAT_SIDE, g.ny);
    if (threadIdx.x < group.count)
        looks[threadIdx.x] = wj_tomo_look_at(&g, group.views[threadIdx.x], xs, ys, 0);
    __syncthreads();

    const uint2 place = place_in_block();
    float sums[flat_steps * flat_steps][WJ_FLAT_SLICES] = {};
    const float4 *line = reinterpret_cast<const float4 *>(arranged) +
                         static_cast<size_t>(slab.first / WJ_FLAT_SLICES + blockIdx.z) * g.pitch;
    for (uint32_t v = 0; v < group.count; v++, line += static_cast<size_t>(g.lines) * g.pitch) {
        const wj_tomo_look look = looks[v];
#pragma unroll
        for (unsigned p = 0; p < flat_steps * flat_steps; p++) {
            const wj_tomo_hit hit =
                wj_tomo_hit_at(&look, wj_tomo_offset(xs, place.x + p % flat_steps * block_side),
                               wj_tomo_offset(ys, place.y + p / flat_steps * block_side), diverges);
            float fraction;
            const float4 *pair =
                line + wj_tomo_column(wj_tomo_split(hit.column, look.column, &fraction), g.columns);
            const float4 a = __ldg(pair), b = __ldg(pair + 1);
            const float right = hit.weight * fraction, left = hit.weight - right;
            sums[p][0] = fmaf(left, a.x, fmaf(right, b.x, sums[p][0]));
            sums[p][1] = fmaf(left, a.y, fmaf(right, b.y, sums[p][1]));
            sums[p][2] = fmaf(left, a.z, fmaf(right, b.z, sums[p][2]));
            sums[p][3] = fmaf(left, a.w, fmaf(right, b.w, sums[p][3]));
        }
    }
#pragma unroll
    for (unsigned p = 0; p < flat_steps * flat_steps; p++)
        store(g, xs.first + place.x + p % flat_steps * block_side,
              ys.first + place.y + p / flat_steps * block_side, sums[p], slab, volume, is_blank);
}

// Cones. A thread has a line of voxels along z, which all fall on one column. The tile's shadow is copied to
// shared memory while the previous view is added. One that is too large for that, or that crosses the
// detector's top or bottom, is read where it lies.

static_assert(WJ_CONE_SIDE == block_side);
constexpr unsigned shadow_pitch = 56, shadow_rows = 96; // enough for voxels of two pixels
constexpr float shadow_margin = 0.01F;                  // for rounding, in pixels

struct alignas(16) shadow {
    int32_t column, row; // of its corner; the column is a multiple of 4
    int32_t quads;       // its width in fours; none if it misses the detector
    int32_t rows;        // none if it is not to be copied
};

// Straight lines project to straight lines, so the tile's corners bound its shadow.
__device__ shadow find_shadow(const wj_tomo_geometry &g, const wj_tomo_look &look, wj_tomo_span xs,
                              wj_tomo_span ys)
{
    float left = INFINITY, right = -INFINITY, bottom = INFINITY, top = -INFINITY;
    for (unsigned corner = 0; corner < 4; corner++) {
        const wj_tomo_hit hit = wj_tomo_hit_at(&look, wj_tomo_offset(xs, corner % 2 * block_side),
                                               wj_tomo_offset(ys, corner / 2 * block_side), true);
        left = fminf(left, hit.column);
        right = fmaxf(right, hit.column);
        bottom = fminf(bottom, hit.first_row);
        top = fmaxf(top, hit.first_row + (WJ_CONE_SLICES - 1) * hit.row_step);
    }
    const int columns = static_cast<int>(g.columns), rows = static_cast<int>(g.rows);
    const int first_column = max(look.column + __float2int_rd(left - shadow_margin), 0);
    const int last_column = min(look.column + __float2int_rd(right + shadow_margin) + 1, columns - 1);
    const int first_row = look.row + __float2int_rd(bottom - shadow_margin);
    const int last_row = look.row + __float2int_rd(top + shadow_margin) + 1;
    if (first_column >= last_column || first_row >= rows - 1 || last_row <= 0)
        return {};
    const int quads = last_column / 4 - first_column / 4 + 1, height = last_row - first_row + 1;
    const bool is_copied =
        first_row >= 0 && last_row < rows && 4 * quads <= int{shadow_pitch} && height <= int{shadow_rows};
    return {first_column / 4 * 4, first_row, quads, is_copied ? height : 0};
}

__device__ void start_copy(shadow cast, const float *view, uint32_t pitch, float *copy)
{
    static_assert(shadow_pitch <= 4 * block_side);
    const int quad = threadIdx.x % block_side;
    if (quad < cast.quads) {
#pragma unroll 1
        for (int row = threadIdx.x / block_side; row < cast.rows; row += block_side)
            __pipeline_memcpy_async(copy + row * shadow_pitch + 4 * quad,
                                    view + ((cast.row + row) * pitch + cast.column + 4 * quad),
                                    sizeof(float4));
    }
    __pipeline_commit();
}

// Adds what lies `up` of the way from one row to the next, with a weight for each of two columns.
__device__ float add_between(float sum, const float *lower, uint32_t pitch, float up, float2 weights)
{
    const float *upper = lower + pitch;
    return fmaf(weights.x, fmaf(up, upper[0] - lower[0], lower[0]),
                fmaf(weights.y, fmaf(up, upper[1] - lower[1], lower[1]), sum));
}

__device__ void add_cone_view(const wj_tomo_geometry &g, const wj_tomo_look &look, shadow cast,
                              wj_tomo_hit hit, const float *view, const float *copy,
                              float (&sums)[WJ_CONE_SLICES])
{
    float across, up;
    const uint32_t column = wj_tomo_split(hit.column, look.column, &across);
    const float2 weights = {hit.weight - hit.weight * across, hit.weight * across};
    if (column >= g.columns - 1 || cast.quads == 0)
        return;
    if (cast.rows > 0) {
        // In bytes, so that one multiply-add gives each address.
        constexpr uint32_t row_bytes = shadow_pitch * sizeof(float);
        const uint32_t origin =
            (look.row - cast.row) * row_bytes + (column - cast.column) * uint32_t{sizeof(float)};
#pragma unroll
        for (int k = 0; k < WJ_CONE_SLICES; k++) {
            const uint32_t row = wj_tomo_split(fmaf(k, hit.row_step, hit.first_row), 0, &up);
            const char *lower = reinterpret_cast<const char *>(copy) + (row * row_bytes + origin);
            sums[k] = add_between(sums[k], reinterpret_cast<const float *>(lower), shadow_pitch, up, weights);
        }
        return;
    }
#pragma unroll
    for (int k = 0; k < WJ_CONE_SLICES; k++) {
        const uint32_t row = wj_tomo_split(fmaf(k, hit.row_step, hit.first_row), look.row, &up);
        const float sum =
            add_between(sums[k], view + (min(row, g.rows - 2) * g.pitch + column), g.pitch, up, weights);
        sums[k] = row < g.rows - 1 ? sum : sums[k];
    }
}

__global__ void __launch_bounds__(block_threads, blocks_per_processor)
    project_cone(const __grid_constant__ wj_tomo_geometry g, const __grid_constant__ wj_tomo_group group,
                 const float *__restrict__ view, wj_tomo_span slab, float *volume, bool is_blank)
{
    __shared__ wj_tomo_look looks[WJ_CONE_GROUP];
    __shared__ shadow shadows[WJ_CONE_GROUP + 1]; // an empty one follows the last
    __shared__ __align__(16) float copies[2][shadow_rows * shadow_pitch];
    const wj_tomo_span xs = wj_tomo_span_of(blockIdx.x, WJ_CONE_SIDE, g.nx);
    const wj_tomo_span ys = wj_tomo_span_of(blockIdx.y, WJ_CONE_SIDE, g.ny);
    if (threadIdx.x < group.count) {
        const wj_tomo_look look =
            wj_tomo_look_at(&g, group.views[threadIdx.x], xs, ys, slab.first + blockIdx.z * WJ_CONE_SLICES);
        looks[threadIdx.x] = look;
        shadows[threadIdx.x] = find_shadow(g, look, xs, ys);
    } else if (threadIdx.x == group.count) {
        shadows[threadIdx.x] = {};
    }
    __syncthreads();

    const uint2 place = place_in_block();
    const float x = wj_tomo_offset(xs, place.x), y = wj_tomo_offset(ys, place.y);
    const size_t view_floats = static_cast<size_t>(g.lines) * g.pitch;
    float sums[WJ_CONE_SLICES] = {};
    start_copy(shadows[0], view, g.pitch, copies[0]);
    for (uint32_t v = 0; v < group.count; v++, view += view_floats) {
        __pipeline_wait_prior(0);
        __syncthreads(); // this view's copy is whole, and nobody reads the other any more
        start_copy(shadows[v + 1], view + view_floats, g.pitch, copies[(v + 1) % 2]);
        const wj_tomo_look look = looks[v];
        add_cone_view(g, look, shadows[v], wj_tomo_hit_at(&look, x, y, true), view, copies[v % 2], sums);
    }
    store(g, xs.first + place.x, ys.first + place.y, sums, slab, volume, is_blank);
}

} // namespace
