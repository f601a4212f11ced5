// A warp for each channel. Each sample waits for the one before, so one lane filters what the others fetch.
#include "launch.cuh"
#include "plugins/audio/loudness/shelves.h"

namespace
{

constexpr uint32_t tile_frames = 1024;

__global__ void __launch_bounds__(warp_size)
    shelve(wj_block block, wj_live_shelves *state, uint32_t ramp_frames)
{
    __shared__ float tile[tile_frames];
    const size_t row = static_cast<size_t>(blockIdx.x) * block.frames;
    wj_live_shelves live = state[blockIdx.x];
    wj_shelves_aim(&live, &block, ramp_frames);
    for (uint32_t first = 0; first < block.frames; first += tile_frames) {
        const uint32_t count = min(tile_frames, block.frames - first);
        for (uint32_t i = threadIdx.x; i < count; i += warp_size)
            tile[i] = block.in[row + first + i];
        __syncwarp();
        if (threadIdx.x == 0)
            wj_shelves_run(&live, tile, tile, count);
        __syncwarp();
        for (uint32_t i = threadIdx.x; i < count; i += warp_size)
            block.out[row + first + i] = tile[i];
    }
    if (threadIdx.x == 0)
        state[blockIdx.x] = live;
}

const kernel_list kernels(shelve);

wj_status process(wj_node *node, const wj_block *block)
{
    shelve<<<node->out_channels, warp_size, 0, stream_of(node)>>>(
        *block, static_cast<wj_live_shelves *>(node->state), wj_ramp_frames(node->rate_hz));
    return wj_launched(node->error);
}

} // namespace

const wj_half wj_loudness_cuda = {
    .size = sizeof(wj_half), .name = "loudness", .create = wj_shelves_create, .process = process};
