#include "launch.cuh"
#include "plugins/audio/accumulator.h"

namespace
{

// A lane is sequential, so each has one thread. A warp makes a square of samples and writes it out
// transposed, which keeps the stores contiguous.
__global__ void accumulate(wj_block block, wj_accumulator_lane *lanes, uint32_t lane_count)
{
    __shared__ float square[warp_size][warp_size + 1];
    const size_t first = static_cast<size_t>(blockIdx.x) * warp_size, mine = first + threadIdx.x;
    const bool has_lane = mine < lane_count;
    const uint32_t rows = min(warp_size, static_cast<uint32_t>(lane_count - first));
    const auto rule = static_cast<const wj_accumulator_rule *>(block.coefficients)[has_lane ? mine : first];
    wj_accumulator_lane lane = has_lane ? lanes[mine] : wj_accumulator_lane{};

    for (uint32_t at = 0; at < block.frames; at += warp_size) {
        const uint32_t columns = min(warp_size, block.frames - at);
        for (uint32_t i = 0; i < columns; i++)
            square[threadIdx.x][i] = wj_accumulator_step(&lane, rule);
        __syncwarp();
        for (uint32_t row = 0; row < rows && threadIdx.x < columns; row++)
            block.out[(first + row) * block.frames + at + threadIdx.x] = square[row][threadIdx.x];
        __syncwarp();
    }
    if (has_lane)
        lanes[mine] = lane;
}

wj_status process(wj_node *node, const wj_block *block)
{
    accumulate<<<blocks_for(node->out_channels, warp_size), warp_size, 0, stream_of(node)>>>(
        *block, static_cast<wj_accumulator_lane *>(node->state), node->out_channels);
    return wj_launched(node->error);
}

const kernel_list kernels(accumulate);

} // namespace

const wj_half wj_accumulator_cuda = {
    .size = sizeof(wj_half), .name = "accumulator", .create = wj_accumulator_create, .process = process};
