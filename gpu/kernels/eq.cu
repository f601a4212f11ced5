// A warp for each channel, and a lane for each section. The lanes form a pipeline: while lane 0 works on
// sample t, lane n works on sample t - n, and then each hands its result to the next.
#include "launch.cuh"
#include "outlet.cuh"
#include "plugins/audio/eq/eq.h"

namespace
{

constexpr uint32_t tile_frames = 1024;

// Fills and drains the pipeline of lanes 0 to `last`, so that it adds no latency.
template <typename Step>
__device__ void flow(const float *tile, float *out, uint32_t frames, uint32_t last, Step step)
{
    const uint32_t lane = threadIdx.x;
    float result = 0, next = tile[0];
#pragma unroll 4
    for (uint32_t t = 0; t < frames + last; t++) {
        const float handed = __shfl_up_sync(~0U, result, 1);
        const float sample = lane == 0 ? next : handed;
        next = tile[min(t + 1, frames - 1)]; // a step early, to hide the load
        const uint32_t i = t - lane;         // wraps around until the first sample arrives
        result = step(sample, i < frames);
        if (lane == last && i < frames)
            out[i] = result;
    }
}

// Takes a channel through the sections 0 to `last`. `in` may be `out`.
__device__ void pass(const wj_section *targets, wj_live_section *sections, uint32_t last,
                     uint32_t fade_frames, const float *in, float *out, uint32_t frames)
{
    __shared__ float tile[tile_frames];
    const uint32_t lane = threadIdx.x;
    // Spare lanes shadow the last one, and their results go nowhere.
    const wj_section target = targets[min(lane, last)];
    wj_live_section live = sections[min(lane, last)];

    for (uint32_t first = 0; first < frames; first += tile_frames) {
        const uint32_t count = min(tile_frames, frames - first);
        for (uint32_t i = lane; i < count; i += warp_size)
            tile[i] = in[first + i];
        __syncwarp();
        if (__all_sync(~0U, wj_live_section_begin(&live, target))) {
            // A choice and not a branch, so that the lanes never part.
            flow(tile, out + first, count, last, [&](float sample, bool is_due) {
                wj_integrators moved = live.state;
                const float result = wj_section_step(live.now, &moved, sample);
                live.state = is_due ? moved : live.state;
                return result;
            });
        } else {
            flow(tile, out + first, count, last, [&](float sample, bool is_due) {
                return is_due ? wj_live_section_step(&live, target, fade_frames, sample) : 0;
            });
        }
        __syncwarp();
    }
    if (lane <= last)
        sections[lane] = live;
}

__global__ void __launch_bounds__(warp_size)
    equalise(wj_block block, wj_eq_layout layout, wj_live_section *state,
             const __grid_constant__ wj_outlet outlet)
{
    const size_t channel = blockIdx.x;
    const wj_section *targets = wj_eq_row(layout, block.coefficients, channel);
    wj_live_section *sections = state + channel * layout.sections;
    const float *in = block.in + channel * block.frames;
    float *out = block.out + channel * block.frames;
    for (uint32_t first = 0; first < layout.sections; first += warp_size)
        pass(targets + first, sections + first, min(warp_size, layout.sections - first) - 1,
             layout.fade_frames, first == 0 ? in : out, out, block.frames);
    pass_outlet(outlet);
}

const kernel_list kernels(equalise);

} // namespace

wj_status wj_eq_fused(wj_node *node, const wj_block *block, wj_outlet outlet)
{
    equalise<<<node->out_channels, warp_size, 0, stream_of(node)>>>(
        *block, *static_cast<const wj_eq_layout *>(node->setup), static_cast<wj_live_section *>(node->state),
        outlet);
    return wj_launched(node->error);
}

const wj_half wj_eq_cuda = {
    .size = sizeof(wj_half), .name = "eq", .create = wj_eq_create, .process = without_outlet<wj_eq_fused>};
