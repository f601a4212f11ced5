#include "launch.cuh"
#include "plugins/radar/targets/scene.h"

namespace
{

// A row of blocks for each channel.
__global__ void simulate(const __grid_constant__ wj_rig rig, wj_block block)
{
    const size_t i = global_thread();
    if (i < block.frames)
        block.out[static_cast<size_t>(blockIdx.y) * block.frames + i] =
            wj_scene_sample(&rig, static_cast<const wj_target_scene *>(block.coefficients), blockIdx.y,
                            static_cast<uint32_t>(i));
}

// One block, with a thread for each point.
__global__ void advance(const __grid_constant__ wj_rig rig, wj_block block)
{
    const auto *scene = static_cast<const wj_target_scene *>(block.coefficients);
    if (threadIdx.x < rig.points)
        wj_point_advance(&rig, scene, threadIdx.x, block.frames);
    __syncthreads();
    if (threadIdx.x == 0)
        wj_scene_advance(&rig, scene, block.frames);
}

wj_status create(wj_node *node, const wj_value *)
{
    auto *rig = static_cast<wj_rig *>(node->setup);
    rig->state = allocate<wj_scene_state>(node, WJ_MEMORY_STATE, 1);
    if (!rig->mics)
        return node->error->status;
    auto *mics = allocate<wj_place>(node, WJ_MEMORY_LOCAL, rig->antennas);
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, mics, rig->mics, rig->antennas * sizeof *mics));
    rig->mics = mics;
    return WJ_OK;
}

wj_status process(wj_node *node, const wj_block *block)
{
    const wj_rig &rig = *static_cast<wj_rig *>(node->setup);
    const unsigned threads = threads_for(block->frames);
    simulate<<<dim3(blocks_for(block->frames, threads), node->out_channels), threads, 0, stream_of(node)>>>(
        rig, *block);
    WJ_TRY(wj_launched(node->error));
    advance<<<1, WJ_MAX_POINTS, 0, stream_of(node)>>>(rig, *block);
    return wj_launched(node->error);
}

const kernel_list kernels(simulate, advance);

} // namespace

const wj_half wj_targets_cuda = {
    .size = sizeof(wj_half), .name = "targets", .create = create, .process = process};
