#include "dsp/units.h"
#include "launch.cuh"
#include "outlet.cuh"
#include "plugins/audio/limiter_peak.h"
#include "plugins/audio/limiter_rms.h"

namespace
{

// All that limits the channels under one edition of the rules.
struct chain {
    wj_limiter_rule *rules;               // [channels]
    wj_reduction *linked_needs;           // [period]
    wj_reduction *needs, *envelopes;      // [channels][ring_length]
    float *samples;                       // the same
    wj_heat *heats;                       // [channels]
    wj_reduction *rms_needs;              // [channels][period]
    unsigned long long *linked_rms_needs; // [period], zero between periods
};

struct limiter {
    uint32_t channels, window;
    uint32_t ring_length; // a power of two that holds a window and a chunk
    wj_limiter_timing timing;
    chain now, old; // `old` runs only during a change
    // Between periods, and within one: no kernel writes the one that it reads.
    wj_limiter_change *last_change, *change;
    const float *levels; // [channels][period]: the input, or its true peaks
    double *readout;
};

// A period's change and rules. New rules reach the chains in `limit`, so the kernels before it cannot look
// there.
struct plan {
    wj_limiter_change change;
    const wj_limiter_rule *rules, *old_rules;
};

struct state {
    limiter core;
    wj_peak_finder finder;
};

__device__ wj_reduction warp_max(wj_reduction value)
{
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        value = wj_reduction_max(value, __shfl_xor_sync(~0U, value, offset));
    return value;
}

// A block for each channel.
__global__ void find_true_peaks(wj_peak_finder finder, wj_block block)
{
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x)
        wj_peak_take(&finder, &block, blockIdx.x, i);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x)
        wj_peak_find(&finder, &block, blockIdx.x, i);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x)
        wj_peak_give(&finder, &block, blockIdx.x, i);
}

__device__ plan plan_period(const limiter &self, const wj_block &block)
{
    const wj_limiter_change change = wj_limiter_begin(*self.last_change, self.timing, block.coefficients);
    if (change.is_new)
        return {change, wj_limiter_rules(block.coefficients), self.now.rules};
    return {change, self.now.rules, self.old.rules};
}

// `need_of` takes a frame's number and its sample.
template <typename Need>
__device__ void store_rms_needs(const chain &own, bool link, const wj_block &block, size_t c, Need need_of)
{
    for (uint32_t i = 0; i < block.frames; i++) {
        const wj_reduction need = need_of(i, block.in[c * block.frames + i]);
        if (!link)
            own.rms_needs[c * block.frames + i] = need;
        else if (need > 0)
            atomicMax(&own.linked_rms_needs[i], static_cast<unsigned long long>(need));
    }
}

__device__ void find_rms_needs(const limiter &self, const plan &period, const wj_block &block, size_t c)
{
    const uint32_t left = period.change.left;
    const wj_limiter_rule rule = period.rules[c], old_rule = period.old_rules[c];
    if (left > 0 && old_rule.has_rms) {
        wj_heat heat = period.change.is_new ? self.now.heats[c] : self.old.heats[c];
        store_rms_needs(self.old, old_rule.link, block, c,
                        [&](uint32_t, float sample) { return wj_rms_need(&heat, &old_rule, sample); });
        self.old.heats[c] = heat;
    }
    if (rule.has_rms) {
        wj_heat heat = self.now.heats[c];
        store_rms_needs(self.now, rule.link, block, c, [&](uint32_t i, float sample) {
            return i < left ? wj_rms_need_after(&heat, &rule, &old_rule, self.timing, left, i, sample)
                            : wj_rms_need(&heat, &rule, sample);
        });
        self.now.heats[c] = heat;
    }
}

// The whole warp calls it.
__device__ void link_needs(const limiter &self, const chain &own, const wj_limiter_rule *rules,
                           uint32_t frames, size_t i)
{
    if (!rules->link)
        return;
    wj_reduction need = 0;
    for (size_t c = threadIdx.x % warp_size; c < self.channels; c += warp_size)
        need = wj_reduction_max(need, wj_limiter_need(self.levels[c * frames + i], rules[c].ceiling));
    need = warp_max(need);
    if (threadIdx.x % warp_size == 0)
        own.linked_needs[i] = need;
}

// A warp for each sample links the channels. After those comes a thread for each channel, for the RMS limit:
// that can be switched on at any time, and a kernel of its own would cost every limiter a launch.
__global__ void find_needs(limiter self, wj_block block)
{
    const plan period = plan_period(self, block);
    const size_t i = global_thread() / warp_size;
    if (i >= block.frames) {
        const size_t c = global_thread() - block.frames * warp_size;
        if (c < self.channels)
            find_rms_needs(self, period, block, c);
        return;
    }
    link_needs(self, self.now, period.rules, block.frames, i);
    if (period.change.left > 0)
        link_needs(self, self.old, period.old_rules, block.frames, i);
}

// The threads of one sample. A window is a long wait for memory, which they get through side by side.
constexpr uint32_t team = 4;

// Combines the last `window` entries of a ring. The whole warp calls it, and each team gets its own result.
template <typename Combine>
__device__ wj_reduction over_window(const limiter &self, const wj_reduction *ring, uint32_t now,
                                    Combine combine)
{
    const uint32_t part = threadIdx.x % team, end = (part + 1) * self.window / team;
    wj_reduction result = 0;
    for (uint32_t age = part * self.window / team; age < end; age++)
        result = combine(result, ring[(now - age) & (self.ring_length - 1)]);
    for (uint32_t offset = team / 2; offset > 0; offset /= 2)
        result = combine(result, __shfl_xor_sync(~0U, result, offset));
    return result;
}

// Takes the block's channel through a period in chunks of a sample a team. Only the release is sequential.
// With `left` frames of a change to go, it fades in over what the old chain has put in the output.
__device__ void run_chain(const limiter &self, const chain &own, const wj_limiter_rule rule, uint32_t left,
                          const wj_block &block)
{
    __shared__ wj_reduction chunk[max_threads];
    const size_t ring = static_cast<size_t>(blockIdx.x) * self.ring_length;
    const size_t row = static_cast<size_t>(blockIdx.x) * block.frames;
    const uint32_t mask = self.ring_length - 1, start = static_cast<uint32_t>(*block.clock * block.frames);
    const uint32_t teams = blockDim.x / team, slot = threadIdx.x / team;
    wj_reduction *needs = own.needs + ring, *envelopes = own.envelopes + ring;
    float *samples = own.samples + ring;
    wj_reduction envelope = envelopes[(start - 1) & mask]; // thread 0 keeps it up to date

    for (uint32_t first = 0; first < block.frames; first += teams) {
        const uint32_t i = first + slot, now = start + i;
        const bool leads = i < block.frames && threadIdx.x % team == 0;
        if (leads) {
            const float sample = block.in[row + i], level = self.levels[row + i];
            wj_reduction need = rule.link ? own.linked_needs[i] : wj_limiter_need(level, rule.ceiling);
            if (rule.has_rms)
                need = wj_reduction_max(need, rule.link ? own.linked_rms_needs[i] : own.rms_needs[row + i]);
            samples[now & mask] = sample;
            needs[now & mask] = need;
        }
        __syncthreads();

        const float delayed = samples[(now + 1 - self.window) & mask];
        const wj_reduction hold =
            over_window(self, needs, now, [](auto a, auto b) { return wj_reduction_max(a, b); });
        if (leads)
            chunk[slot] = hold;
        __syncthreads();

        if (threadIdx.x == 0) {
            const uint32_t count = min(teams, block.frames - first);
#pragma unroll 8
            for (uint32_t j = 0; j < count; j++)
                chunk[j] = envelope = wj_limiter_follow(envelope, chunk[j], rule.release);
        }
        __syncthreads();
        if (leads)
            envelopes[now & mask] = chunk[slot];
        __syncthreads();

        const wj_reduction sum = over_window(self, envelopes, now, [](auto a, auto b) { return a + b; });
        if (leads) {
            const float limited = delayed * wj_limiter_gain(sum, self.window);
            float &out = block.out[row + i];
            out = i < left ? wj_limiter_blend(self.timing, left, i, out, limited) : limited;
        }
        __syncthreads();
    }
}

// For the block's channel. Past the barrier, every thread has read the rules that are overwritten.
__device__ void take_rules(const limiter &self, wj_limiter_rule rule, wj_limiter_rule old_rule)
{
    const size_t ring = static_cast<size_t>(blockIdx.x) * self.ring_length;
    for (size_t at = ring + threadIdx.x; at < ring + self.ring_length; at += blockDim.x) {
        self.old.needs[at] = self.now.needs[at];
        self.old.envelopes[at] = self.now.envelopes[at];
        self.old.samples[at] = self.now.samples[at];
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        self.old.rules[blockIdx.x] = old_rule;
        self.now.rules[blockIdx.x] = rule;
    }
}

// A block for each channel.
__global__ void __launch_bounds__(team *max_threads)
    limit(limiter self, wj_block block, const __grid_constant__ wj_outlet outlet)
{
    // These loads wait for memory side by side, and are all that a period without a change needs.
    const wj_limiter_change change = wj_limiter_begin(*self.last_change, self.timing, block.coefficients);
    wj_limiter_rule rule = self.now.rules[blockIdx.x];
    if (change.is_new || change.left > 0) {
        const wj_limiter_rule old_rule = change.is_new ? rule : self.old.rules[blockIdx.x];
        if (change.is_new) {
            rule = wj_limiter_rules(block.coefficients)[blockIdx.x];
            take_rules(self, rule, old_rule);
        }
        if (change.left > 0)
            run_chain(self, self.old, old_rule, 0, block);
    }
    run_chain(self, self.now, rule, change.left, block);
    if (global_thread() == 0)
        *self.change = change;
    pass_outlet(outlet);
}

// One warp.
__global__ void finish(limiter self, wj_block block)
{
    const size_t last = ((*block.clock + 1) * block.frames - 1) & (self.ring_length - 1);
    wj_reduction deepest = 0;
    for (size_t c = threadIdx.x; c < self.channels; c += warp_size)
        deepest = wj_reduction_max(deepest, self.now.envelopes[c * self.ring_length + last]);
    deepest = warp_max(deepest);
    if (threadIdx.x == 0) {
        wj_publish(self.readout, wj_reduction_to_db(deepest));
        *self.last_change = wj_limiter_advance(*self.change, block.frames);
    }
    const bool has_rms = self.now.rules->has_rms || self.old.rules->has_rms;
    for (uint32_t i = threadIdx.x; has_rms && i < block.frames; i += warp_size)
        self.now.linked_rms_needs[i] = self.old.linked_rms_needs[i] = 0;
}

chain create_chain(wj_node *node, uint32_t ring_length)
{
    const size_t channels = node->out_channels, slots = channels * ring_length;
    return {.rules = allocate<wj_limiter_rule>(node, WJ_MEMORY_STATE, channels),
            .linked_needs = allocate<wj_reduction>(node, WJ_MEMORY_LOCAL, node->period),
            .needs = allocate<wj_reduction>(node, WJ_MEMORY_STATE, slots),
            .envelopes = allocate<wj_reduction>(node, WJ_MEMORY_STATE, slots),
            .samples = allocate<float>(node, WJ_MEMORY_STATE, slots),
            .heats = allocate<wj_heat>(node, WJ_MEMORY_STATE, channels),
            .rms_needs = allocate<wj_reduction>(node, WJ_MEMORY_LOCAL, channels * node->period),
            .linked_rms_needs = allocate<unsigned long long>(node, WJ_MEMORY_STATE, node->period)};
}

wj_status create(wj_node *node, const wj_value *)
{
    const auto *setup = static_cast<const wj_limiter_setup *>(node->setup);
    auto *whole = allocate<state>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = whole;
    limiter *self = &whole->core;
    self->channels = node->out_channels;
    self->window = setup->window;
    self->timing = setup->timing;
    self->ring_length = static_cast<uint32_t>(wj_next_power_of_two(self->window + threads_for(node->period)));
    self->now = create_chain(node, self->ring_length);
    self->old = create_chain(node, self->ring_length);
    self->last_change = allocate<wj_limiter_change>(node, WJ_MEMORY_STATE, 1);
    self->change = allocate<wj_limiter_change>(node, WJ_MEMORY_LOCAL, 1);
    self->readout = node->host->readout(node, WJ_LIMITER_REDUCTION_DB);
    return wj_peak_finder_create(node, &whole->finder);
}

wj_status after(wj_node *node, const wj_block *block)
{
    finish<<<1, warp_size, 0, stream_of(node)>>>(static_cast<state *>(node->state)->core, *block);
    return wj_launched(node->error);
}

const kernel_list kernels(find_true_peaks, find_needs, limit, finish);

} // namespace

wj_status wj_limiter_fused(wj_node *node, const wj_block *block, wj_outlet outlet)
{
    auto [self, finder] = *static_cast<state *>(node->state);
    wj_block input = *block;
    self.levels = block->in;
    if (finder.taps) {
        find_true_peaks<<<self.channels, threads_for(block->frames), 0, stream_of(node)>>>(finder, *block);
        input.in = finder.samples;
        self.levels = finder.levels;
    }
    const unsigned blocks = blocks_for(block->frames * warp_size + self.channels, max_threads);
    find_needs<<<blocks, max_threads, 0, stream_of(node)>>>(self, input);
    limit<<<self.channels, team * threads_for(block->frames), 0, stream_of(node)>>>(self, input, outlet);
    return wj_launched(node->error);
}

const wj_half wj_limiter_cuda = {.size = sizeof(wj_half),
                                 .name = "limiter",
                                 .create = create,
                                 .process = without_outlet<wj_limiter_fused>,
                                 .after = after};
