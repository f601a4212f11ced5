#include "dsp/ramp.h"
#include "launch.cuh"
#include "outlet.cuh"

namespace
{

// A block for each channel.
__global__ void scale(wj_block block, wj_ramp *ramps, uint32_t ramp_frames,
                      const __grid_constant__ wj_outlet outlet)
{
    const float factor = static_cast<const float *>(block.coefficients)[blockIdx.x];
    const wj_ramp ramp = wj_ramp_aim(ramps[blockIdx.x], ramp_frames, factor);
    const size_t row = static_cast<size_t>(blockIdx.x) * block.frames;
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x)
        block.out[row + i] = block.in[row + i] * wj_ramp_level(ramp, ramp_frames, i + 1);
    __syncthreads();
    if (threadIdx.x == 0)
        ramps[blockIdx.x] = wj_ramp_advance(ramp, block.frames);
    pass_outlet(outlet);
}

wj_status create(wj_node *node, const wj_value *)
{
    node->state = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(wj_ramp));
    return node->error->status;
}

const kernel_list kernels(scale);

} // namespace

wj_status wj_gain_fused(wj_node *node, const wj_block *block, wj_outlet outlet)
{
    scale<<<node->out_channels, threads_for(block->frames), 0, stream_of(node)>>>(
        *block, static_cast<wj_ramp *>(node->state), wj_ramp_frames(node->rate_hz), outlet);
    return wj_launched(node->error);
}

const wj_half wj_gain_cuda = {
    .size = sizeof(wj_half), .name = "gain", .create = create, .process = without_outlet<wj_gain_fused>};
