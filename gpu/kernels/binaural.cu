#include "bank.cuh"
#include "launch.cuh"
#include "plugins/spatial/binaural/setup.h"

namespace
{

struct device_binaural {
    wj_cuda_bank *bank;
    wj_scene_channel *channels; // NULL unless the input is a scene
    float *turned;              // [channel][period]
};

// A block for each channel.
__global__ void turn_scene(wj_scene_channel *channels, uint32_t fade_frames, wj_block block, float *turned)
{
    __shared__ wj_ramp cells[WJ_MOST_SCENE_WIDTH];
    wj_scene_channel &state = channels[blockIdx.x];
    const wj_scene_setting *setting = wj_scene_setting_of(&block, gridDim.x);
    const wj_scene_row row = wj_scene_row_of(blockIdx.x);
    const uint32_t angle = state.angle, spin = setting->spin, own = threadIdx.x;
    if (own < row.width)
        cells[own] = wj_ramp_aim(state.cells[own], fade_frames, setting->cells[row.first_cell + own]);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x) {
        float sum = 0;
        for (uint32_t j = 0; j < row.width; j++)
            sum += wj_ramp_level(cells[j], fade_frames, i + 1) *
                   wj_scene_spun(&block, row, j, i, angle + i * spin);
        turned[static_cast<size_t>(blockIdx.x) * block.frames + i] = sum;
    }
    if (own < row.width)
        state.cells[own] = wj_ramp_advance(cells[own], block.frames);
    if (own == 0)
        state.angle = angle + block.frames * spin;
}

const kernel_list kernels(turn_scene);

wj_status create(wj_node *node, const wj_value *)
{
    auto *self = allocate<device_binaural>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    if (static_cast<wj_binaural *>(node->setup)->is_scene) {
        self->channels = allocate<wj_scene_channel>(node, WJ_MEMORY_STATE, node->in_channels);
        self->turned =
            allocate<float>(node, WJ_MEMORY_LOCAL, static_cast<size_t>(node->in_channels) * node->period);
    }
    return wj_cuda_bank_create(node, &self->bank);
}

wj_status process(wj_node *node, const wj_block *block)
{
    const device_binaural &self = *static_cast<device_binaural *>(node->state);
    wj_block turned = *block;
    if (self.channels) {
        turn_scene<<<node->in_channels, threads_for(block->frames), 0, stream_of(node)>>>(
            self.channels, static_cast<wj_bank *>(node->setup)->shape.voicing.fade_frames, *block,
            self.turned);
        turned.in = self.turned;
    }
    return wj_cuda_bank_play(node, self.bank, &turned);
}

} // namespace

const wj_half wj_binaural_cuda = {
    .size = sizeof(wj_half), .name = "binaural", .create = create, .process = process};
