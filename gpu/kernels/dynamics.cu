// `compressor` and `gate`. A warp takes each channel, and only its first lane follows the level in time.
#include "launch.cuh"
#include "plugins/audio/dynamics/dynamics.h"

namespace
{

constexpr uint32_t tile_frames = 1024;

__device__ float highest_of_warp(float number)
{
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        number = fmaxf(number, __shfl_xor_sync(~0U, number, offset));
    return number;
}

__global__ void find_loudest(wj_block block, wj_dynamics_setup setup, float *loudest)
{
    const auto i = static_cast<uint32_t>(global_thread());
    if (i < block.frames)
        loudest[i] = wj_dynamics_loudest(setup, &block, i);
}

__global__ void __launch_bounds__(warp_size) reduce(wj_block block, wj_dynamics_setup setup, wj_dynamics self)
{
    __shared__ float tile[tile_frames];
    const uint32_t lane = threadIdx.x;
    const size_t row = static_cast<size_t>(blockIdx.x) * block.frames;
    wj_dynamics_channel *channel = &self.channels[blockIdx.x];
    const wj_dynamics_rule rule = *static_cast<const wj_dynamics_rule *>(block.coefficients);
    const wj_dynamics_glide glide = wj_dynamics_aim(channel->glide, &rule, setup.ramp_frames);
    const float *key = wj_dynamics_own_key(setup, &block, self.loudest, blockIdx.x);
    wj_dynamics_envelope envelope = channel->envelope;
    float deepest = 0;

    for (uint32_t first = 0; first < block.frames; first += tile_frames) {
        const uint32_t end = min(first + tile_frames, block.frames);
        for (uint32_t i = first + lane; i < end; i += warp_size)
            tile[i - first] = wj_dynamics_sense(setup.kind, &glide, i, key[i], self.loudest[i]);
        __syncwarp();
        for (uint32_t i = 0; lane == 0 && i < end - first; i++)
            tile[i] = wj_dynamics_follow(setup.kind, &rule, &envelope, tile[i]);
        __syncwarp();
        for (uint32_t i = first + lane; i < end; i += warp_size)
            block.out[row + i] =
                block.in[row + i] * wj_dynamics_gain(setup.kind, &glide, i, tile[i - first], &deepest);
        __syncwarp();
    }
    deepest = highest_of_warp(deepest);
    if (lane == 0)
        *channel = {wj_dynamics_advance(glide, block.frames), envelope,
                    wj_dynamics_reduction_db(setup.kind, deepest)};
}

__global__ void __launch_bounds__(warp_size) publish(wj_dynamics self, uint32_t channels)
{
    float reduction_db = 0;
    for (uint32_t c = threadIdx.x; c < channels; c += warp_size)
        reduction_db = fmaxf(reduction_db, self.channels[c].reduction_db);
    reduction_db = highest_of_warp(reduction_db);
    if (threadIdx.x == 0)
        wj_publish(self.readout, reduction_db);
}

wj_status process(wj_node *node, const wj_block *block)
{
    const auto setup = *static_cast<const wj_dynamics_setup *>(node->setup);
    const auto self = *static_cast<const wj_dynamics *>(node->state);
    find_loudest<<<blocks_for(block->frames, warp_size), warp_size, 0, stream_of(node)>>>(*block, setup,
                                                                                          self.loudest);
    reduce<<<node->out_channels, warp_size, 0, stream_of(node)>>>(*block, setup, self);
    return wj_launched(node->error);
}

wj_status after(wj_node *node, const wj_block *)
{
    publish<<<1, warp_size, 0, stream_of(node)>>>(*static_cast<const wj_dynamics *>(node->state),
                                                  node->out_channels);
    return wj_launched(node->error);
}

const kernel_list kernels(find_loudest, reduce, publish);

} // namespace

const wj_half wj_compressor_cuda = {.size = sizeof(wj_half),
                                    .name = "compressor",
                                    .create = wj_dynamics_create,
                                    .process = process,
                                    .after = after};
const wj_half wj_gate_cuda = {.size = sizeof(wj_half),
                              .name = "gate",
                              .create = wj_dynamics_create,
                              .process = process,
                              .after = after};
