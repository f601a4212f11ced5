// A channel's voices are cut into slices, which are summed apart and then together. Every sum has a fixed
// order, so the same input gives the same bits.
#include "keyboard.cuh"
#include "launch.cuh"

#include <algorithm>

namespace
{

constexpr unsigned warps = max_threads / warp_size;
constexpr unsigned least_slice_voices = 64; // fewer do not pay for the second kernel
constexpr unsigned most_slices = 1024;      // of all channels together: enough to fill a device
static_assert(WJ_RUN_FRAMES == warp_size);

struct oscillator : wj_keyboard { // of which it uses only the bank, unless MIDI plays it
    float *note_samples;
    uint32_t slices, slice_voices; // of one channel
    float *slice_sums;             // [channels][slices][period]; NULL with one slice
};

// Aligned, so that a steady voice takes one load from shared memory.
struct alignas(16) shared_run : wj_sine_run {
};

// This warp's share of the prepared voices, at this lane's frame.
template <float (*sample_at)(wj_sine_run, uint32_t)>
__device__ float add_runs(float sum, const shared_run *runs, uint32_t count)
{
#pragma unroll 8
    for (uint32_t k = threadIdx.x / warp_size; k < count; k += warps)
        sum += sample_at(runs[k], threadIdx.x % warp_size);
    return sum;
}

// A block for each slice and each run of frames. A thread prepares one voice, and then each warp plays its
// share of the prepared voices, a frame to a lane.
__global__ void __launch_bounds__(max_threads, 4) play_slices(oscillator self, wj_block block, float *out)
{
    __shared__ shared_run runs[max_threads];
    __shared__ bool is_other_shape[max_threads];
    __shared__ float sums[warps][warp_size];
    const wj_bank *bank = &self.bank;
    const auto *rules = static_cast<const wj_voice_rule *>(block.coefficients);
    const unsigned lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
    const uint32_t runs_in_period = (block.frames + warp_size - 1) / warp_size;
    const uint32_t row = blockIdx.x / runs_in_period, first_frame = blockIdx.x % runs_in_period * warp_size;
    const uint32_t first_voice = wj_first_voice(bank, row / self.slices), stride = bank->channels;
    const uint32_t begin = row % self.slices * self.slice_voices;
    const uint32_t end =
        min(begin + self.slice_voices, (bank->voice_count - first_voice + stride - 1) / stride);

    float sum = 0;
    for (uint32_t done = begin; done < end; done += max_threads) {
        const uint32_t count = min(max_threads, end - done);
        bool is_other = false, is_ramping = false;
        if (threadIdx.x < count) {
            const uint32_t v = first_voice + (done + threadIdx.x) * stride;
            const wj_voice_rule rule = rules[v];
            const wj_voice voice = wj_voice_aim(bank, v, rule);
            is_other_shape[threadIdx.x] = is_other = !wj_voice_is_sine(&voice, rule);
            runs[threadIdx.x] = {is_other ? wj_sine_run{} : wj_sine_run_from(bank, &voice, first_frame)};
            is_ramping = voice.level.left > 0;
        }
        const bool has_others = __syncthreads_or(is_other);
        sum = __syncthreads_or(is_ramping) ? add_runs<wj_sine_run_at>(sum, runs, count)
                                           : add_runs<wj_steady_run_at>(sum, runs, count);
        for (uint32_t k = warp; has_others && k < count; k += warps) {
            if (!is_other_shape[k])
                continue;
            const uint32_t v = first_voice + (done + k) * stride;
            const wj_voice voice = wj_voice_aim(bank, v, rules[v]);
            sum += wj_voice_sample(bank, v, &voice, rules[v], first_frame + lane);
        }
        __syncthreads();
    }

    sums[warp][lane] = sum;
    __syncthreads();
    if (warp > 0 || first_frame + lane >= block.frames)
        return;
    for (unsigned other = 1; other < warps; other++)
        sum += sums[other][lane];
    out[static_cast<size_t>(row) * block.frames + first_frame + lane] = sum;
}

// A warp for each sample of the output.
__global__ void sum_slices(oscillator self, wj_block block)
{
    const size_t sample = global_thread() / warp_size, channel = sample / block.frames;
    if (channel >= self.bank.channels)
        return;
    const float *column = self.slice_sums + channel * self.slices * block.frames + sample % block.frames;
    float sum = 0;
    for (size_t slice = threadIdx.x % warp_size; slice < self.slices; slice += warp_size)
        sum += column[slice * block.frames];
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        sum += __shfl_xor_sync(~0U, sum, offset);
    if (threadIdx.x % warp_size == 0)
        block.out[sample] = sum;
}

// A thread for each voice.
__global__ void advance_voices(wj_bank bank, wj_block block)
{
    const auto v = static_cast<uint32_t>(global_thread());
    if (v < bank.voice_count)
        wj_voice_advance(&bank, v, static_cast<const wj_voice_rule *>(block.coefficients)[v], block.frames);
    if (v == 0)
        *bank.age += block.frames;
}

wj_status create(wj_node *node, const wj_value *)
{
    auto *self = allocate<oscillator>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    if (node->takes_midi) {
        WJ_TRY(wj_keyboard_create(node, self));
        self->note_samples = allocate<float>(node, WJ_MEMORY_LOCAL,
                                             static_cast<size_t>(node->period) * self->bank.notes.count);
        return node->error->status;
    }
    WJ_TRY(wj_bank_create(node, &self->bank));
    const uint32_t channels = node->out_channels, voices = blocks_for(self->bank.voice_count, channels);
    self->slices = std::min(blocks_for(voices, least_slice_voices), blocks_for(most_slices, channels));
    self->slice_voices = blocks_for(voices, self->slices);
    if (self->slices > 1)
        self->slice_sums = allocate<float>(node, WJ_MEMORY_LOCAL,
                                           static_cast<size_t>(channels) * self->slices * node->period);
    return node->error->status;
}

wj_status process(wj_node *node, const wj_block *block)
{
    const oscillator &self = *static_cast<oscillator *>(node->state);
    if (node->takes_midi)
        return launch_keyboard(node, self, self.note_samples, *block);
    const unsigned blocks = node->out_channels * self.slices * blocks_for(block->frames, warp_size);
    play_slices<<<blocks, max_threads, 0, stream_of(node)>>>(self, *block,
                                                             self.slice_sums ? self.slice_sums : block->out);
    if (self.slice_sums)
        sum_slices<<<blocks_for(node->out_channels * block->frames, warps), max_threads, 0,
                     stream_of(node)>>>(self, *block);
    return wj_launched(node->error);
}

wj_status after(wj_node *node, const wj_block *block)
{
    const wj_bank &bank = static_cast<oscillator *>(node->state)->bank;
    advance_voices<<<blocks_for(bank.voice_count, max_threads), max_threads, 0, stream_of(node)>>>(bank,
                                                                                                   *block);
    return wj_launched(node->error);
}

const kernel_list kernels(play_slices, sum_slices, advance_voices);

} // namespace

const wj_half wj_oscillator_cuda = {
    .size = sizeof(wj_half), .name = "oscillator", .create = create, .process = process, .after = after};
