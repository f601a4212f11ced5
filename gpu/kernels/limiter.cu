#include "dsp/units.h"
#include "launch.cuh"
#include "plugins/audio/limiter.h"

namespace
{

struct limiter {
    uint32_t channels, window;
    uint32_t ring_length;            // a power of two that holds a window and a chunk
    wj_reduction *linked_needs;      // [period]
    wj_reduction *needs, *envelopes; // [channels][ring_length]
    float *samples;                  // the same
    double *readout;
};

__device__ wj_reduction warp_max(wj_reduction value)
{
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        value = wj_reduction_max(value, __shfl_xor_sync(~0U, value, offset));
    return value;
}

// A warp for each sample.
__global__ void link_needs(limiter self, wj_block block)
{
    const auto *rules = static_cast<const wj_limiter_rule *>(block.coefficients);
    const size_t i = global_thread() / warp_size;
    if (!rules->link || i >= block.frames)
        return;
    wj_reduction need = 0;
    for (size_t c = threadIdx.x % warp_size; c < self.channels; c += warp_size)
        need = wj_reduction_max(need, wj_limiter_need(block.in[c * block.frames + i], rules[c].ceiling));
    need = warp_max(need);
    if (threadIdx.x % warp_size == 0)
        self.linked_needs[i] = need;
}

// A block for each channel, which takes the period in chunks of a sample a thread. Only the release is
// sequential.
__global__ void limit(limiter self, wj_block block)
{
    __shared__ wj_reduction chunk[max_threads];
    const wj_limiter_rule rule = static_cast<const wj_limiter_rule *>(block.coefficients)[blockIdx.x];
    const size_t ring = static_cast<size_t>(blockIdx.x) * self.ring_length;
    const size_t row = static_cast<size_t>(blockIdx.x) * block.frames;
    const uint32_t mask = self.ring_length - 1, start = static_cast<uint32_t>(*block.clock * block.frames);
    wj_reduction *needs = self.needs + ring, *envelopes = self.envelopes + ring;
    float *samples = self.samples + ring;

    for (uint32_t first = 0; first < block.frames; first += blockDim.x) {
        const uint32_t i = first + threadIdx.x, now = start + i;
        const bool active = i < block.frames;
        if (active) {
            const float sample = samples[now & mask] = block.in[row + i];
            needs[now & mask] = rule.link ? self.linked_needs[i] : wj_limiter_need(sample, rule.ceiling);
        }
        __syncthreads();

        wj_reduction hold = 0;
        for (uint32_t age = 0; active && age < self.window; age++)
            hold = wj_reduction_max(hold, needs[(now - age) & mask]);
        chunk[threadIdx.x] = hold;
        __syncthreads();

        if (threadIdx.x == 0) {
            wj_reduction envelope = envelopes[(now - 1) & mask];
            for (uint32_t j = 0; j < min(blockDim.x, block.frames - first); j++)
                envelopes[(now + j) & mask] = envelope = wj_limiter_follow(envelope, chunk[j], rule.release);
        }
        __syncthreads();

        if (active) {
            wj_reduction sum = 0;
            for (uint32_t age = 0; age < self.window; age++)
                sum += envelopes[(now - age) & mask];
            block.out[row + i] = samples[(now + 1 - self.window) & mask] * wj_limiter_gain(sum, self.window);
        }
        __syncthreads();
    }
}

// One warp.
__global__ void publish(limiter self, wj_block block)
{
    const size_t last = ((*block.clock + 1) * block.frames - 1) & (self.ring_length - 1);
    wj_reduction deepest = 0;
    for (size_t c = threadIdx.x; c < self.channels; c += warp_size)
        deepest = wj_reduction_max(deepest, self.envelopes[c * self.ring_length + last]);
    deepest = warp_max(deepest);
    if (threadIdx.x == 0)
        wj_publish(self.readout, wj_reduction_to_db(deepest));
}

wj_status create(wj_node *node, const wj_value *)
{
    auto *self = allocate<limiter>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    self->channels = node->out_channels;
    self->window = node->latency_frames + 1;
    self->ring_length = static_cast<uint32_t>(wj_next_power_of_two(self->window + threads_for(node->period)));
    const size_t slots = static_cast<size_t>(self->channels) * self->ring_length;
    self->linked_needs = allocate<wj_reduction>(node, WJ_MEMORY_LOCAL, node->period);
    self->needs = allocate<wj_reduction>(node, WJ_MEMORY_STATE, slots);
    self->envelopes = allocate<wj_reduction>(node, WJ_MEMORY_STATE, slots);
    self->samples = allocate<float>(node, WJ_MEMORY_STATE, slots);
    self->readout = node->host->readout(node, WJ_LIMITER_REDUCTION_DB);
    return node->error->status;
}

wj_status process(wj_node *node, const wj_block *block)
{
    const limiter &self = *static_cast<limiter *>(node->state);
    link_needs<<<blocks_for(block->frames, max_threads / warp_size), max_threads, 0, stream_of(node)>>>(
        self, *block);
    limit<<<self.channels, threads_for(block->frames), 0, stream_of(node)>>>(self, *block);
    return wj_launched(node->error);
}

wj_status after(wj_node *node, const wj_block *block)
{
    publish<<<1, warp_size, 0, stream_of(node)>>>(*static_cast<limiter *>(node->state), *block);
    return wj_launched(node->error);
}

const kernel_list kernels(link_needs, limit, publish);

} // namespace

const wj_half wj_limiter_cuda = {
    .size = sizeof(wj_half), .name = "limiter", .create = create, .process = process, .after = after};
