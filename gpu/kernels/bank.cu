// Every period launches the same kernels, and each block finds from its input's state whether it has work.
// cuFFT cannot be told to skip an input or a voice, so the transforms are done inside the kernels.
#include "bank.cuh"
#include "launch.cuh"
#include "plugins/audio/convolve/temporary.h"
#include "short_fft.cuh"

#include <algorithm>

// A spectrum has half as many bins as its transform has points, with the Nyquist bin in bin 0.
struct wj_cuda_bank {
    wj_bank_shape shape;
    wj_blend_source blend;
    float2 *filters; // [set][output][level][partition][bin]
    float2 *spectra; // [input][level][place][bin]
    float2 *sums;    // [input][slot][output][level][bin]
    float *results;  // [input][slot][output][level][block]
    float *parts;    // [input][output][period]
    float *history;  // [input][frame]
    wj_bank_input *inputs;
    float2 *turns;   // of the longest transform, forward
    float2 *scratch; // [block][point], or NULL if shared memory will do
};

namespace
{

// Longer transforms, which only a long period needs, are done in device memory.
constexpr uint32_t most_shared_points = 2048;
// A thread takes two bins with one 16-byte load, and a warp a *band* of them.
constexpr uint32_t band_bins = 2 * warp_size;
// The responses are loaded in batches of about this many taps.
constexpr size_t batch_taps = 1 << 22;

// Where a block does its transforms.
struct workspace {
    float2 *points;
    const float2 *turns;
    uint32_t longest;

    // It ends with a barrier.
    __device__ void transform(uint32_t size) const
    {
        butterflies(points, size, turns, longest);
    }

    // Transforms the real samples that `sample` gives.
    template <typename Sample>
    __device__ void store_spectrum(uint32_t size, float2 *bins, Sample sample) const
    {
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < size; i += blockDim.x)
            points[reversed(i, size)] = {sample(i), 0};
        transform(size);
        for (uint32_t bin = threadIdx.x; bin < size / 2; bin += blockDim.x)
            bins[bin] = {points[bin].x, bin ? points[bin].y : points[size / 2].x};
    }

    // The forward transform of the conjugate is the inverse, since the samples are real.
    __device__ void store_samples(wj_level sizes, const float2 *bins, float *block) const
    {
        const uint32_t size = sizes.fft_size;
        __syncthreads();
        for (uint32_t bin = threadIdx.x; bin < size / 2; bin += blockDim.x) {
            const float2 value = bins[bin];
            points[reversed(bin, size)] = {value.x, bin ? -value.y : 0};
            points[reversed(bin ? size - bin : size / 2, size)] = bin ? value : float2{value.y, 0};
        }
        transform(size);
        for (uint32_t i = threadIdx.x; i < sizes.block; i += blockDim.x)
            block[i] = points[size - sizes.block + i].x;
    }
};

// With scratch, the grid must have one dimension. A barrier must follow before the turns are read.
__device__ workspace open_workspace(const wj_cuda_bank &self)
{
    __shared__ float2 points[most_shared_points], turns[most_shared_points / 2];
    const uint32_t longest = self.shape.history;
    if (self.scratch)
        return {self.scratch + static_cast<size_t>(blockIdx.x) * longest, self.turns, longest};
    for (uint32_t i = threadIdx.x; i < longest / 2; i += blockDim.x)
        turns[i] = self.turns[i];
    return {points, turns, longest};
}

__device__ size_t voice_output(const wj_bank_shape &shape, size_t input, size_t slot, size_t output)
{
    return (input * shape.voicing.slots + slot) * shape.outputs + output;
}

__global__ void make_turns(float2 *turns, uint32_t size)
{
    if (const size_t i = global_thread(); i < size / 2)
        sincospif(-static_cast<float>(2 * i) / static_cast<float>(size), &turns[i].y, &turns[i].x);
}

// The blocks along y share out the partitions of a response.
template <typename Tap> __device__ void store_response(const wj_cuda_bank &self, size_t index, Tap tap)
{
    const workspace space = open_workspace(self);
    for (uint32_t level = 0; level < self.shape.level_count; level++) {
        const wj_level sizes = self.shape.levels[level].sizes;
        float2 *bins = self.filters + index * self.shape.bins + self.shape.levels[level].first_bin;
        for (uint32_t k = blockIdx.y; k < sizes.partitions; k += gridDim.y) {
            const uint32_t count = wj_partition_taps(sizes, k), first = sizes.first_tap + k * sizes.block;
            space.store_spectrum(sizes.fft_size, bins + k * (sizes.fft_size / 2), [&](uint32_t i) {
                return i < count ? tap(first + i) / static_cast<float>(sizes.fft_size) : 0;
            });
        }
    }
}

__global__ void load_responses(const __grid_constant__ wj_cuda_bank self, const float *taps, size_t first)
{
    const float *own = taps + static_cast<size_t>(blockIdx.x) * self.shape.taps;
    store_response(self, first + blockIdx.x, [&](uint32_t n) { return own[n]; });
}

// Along x, a block for each output of each input.
__global__ void blend_responses(const __grid_constant__ wj_cuda_bank self)
{
    __shared__ float kernels[WJ_BLENDED_SETS][WJ_SHIFT_TAPS];
    __shared__ int32_t leads[WJ_BLENDED_SETS];
    const wj_bank_shape &shape = self.shape;
    const size_t input = blockIdx.x / shape.outputs, output = blockIdx.x % shape.outputs;
    const wj_bank_input *state = &self.inputs[input];
    const uint32_t slot = wj_voice_slot(shape.voicing, state, state->count - 1);
    if (state->voices[slot].age > 0)
        return;
    for (uint32_t i = threadIdx.x; i < WJ_BLENDED_SETS * WJ_SHIFT_TAPS; i += blockDim.x) {
        const uint32_t k = i / WJ_SHIFT_TAPS, j = i % WJ_SHIFT_TAPS;
        const wj_shift shift = wj_blend_shift(self.blend, &state->choice, shape.outputs, output, k);
        kernels[k][j] = state->choice.weights[k] * wj_shift_tap(shift, j);
        if (j == 0)
            leads[k] = shift.lead;
    }
    store_response(self, voice_output(shape, input, slot, output), [&](uint32_t n) {
        float sum = 0;
        for (uint32_t k = 0; k < WJ_BLENDED_SETS; k++) {
            const float *stored =
                self.blend.taps +
                (static_cast<size_t>(state->choice.sets[k]) * shape.outputs + output) * self.blend.length;
#pragma unroll 8
            for (uint32_t j = 0; j < WJ_SHIFT_TAPS; j++)
                if (const uint32_t at = n + leads[k] + j; at < self.blend.length) // which wraps round below 0
                    sum += kernels[k][j] * stored[at];
        }
        return sum;
    });
}

// A block for each input.
__global__ void take_input(const __grid_constant__ wj_cuda_bank self, wj_block block)
{
    const wj_bank_shape &shape = self.shape;
    const size_t input = blockIdx.x;
    const uint32_t period = shape.voicing.period, mask = shape.history - 1;
    const uint64_t periods = self.inputs[input].periods + 1, end = periods * period;
    float *ring = self.history + input * shape.history;
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x)
        ring[(end - period + i) & mask] = block.in[input * period + i];
    const workspace space = open_workspace(self);
    for (uint32_t level = 0; level < shape.level_count; level++) {
        const wj_level sizes = shape.levels[level].sizes;
        const wj_bank_time time = wj_bank_time_of(&shape, sizes, input, periods);
        const uint32_t size = sizes.fft_size;
        float2 *bins =
            self.spectra + input * shape.bins + shape.levels[level].first_bin + time.newest * (size / 2);
        if (time.phase == 0)
            space.store_spectrum(
                size, bins, [&](uint32_t i) { return end + i < size ? 0 : ring[(end + i - size) & mask]; });
    }
    // The first level's barriers are behind us, so every thread has read the state.
    if (threadIdx.x == 0)
        wj_bank_input_advance(shape.voicing, &self.inputs[input],
                              static_cast<const wj_bank_setting *>(block.coefficients) + input);
}

__host__ __device__ uint32_t bands_of(wj_level sizes)
{
    return (sizes.fft_size / 2 + band_bins - 1) / band_bins;
}

__device__ void add_product(float4 &sum, float4 x, float4 h, bool has_edges)
{
    sum.x += x.x * h.x - (has_edges ? 0 : x.y * h.y);
    sum.y += has_edges ? x.y * h.y : x.x * h.y + x.y * h.x;
    sum.z += x.z * h.z - x.w * h.w;
    sum.w += x.z * h.w + x.w * h.z;
}

// Adds up the warps in a fixed order. The first gets the totals.
__device__ float4 sum_over_warps(float4 sum)
{
    __shared__ float4 partial[max_threads];
    __syncthreads();
    partial[threadIdx.x] = sum;
    __syncthreads();
    for (unsigned i = threadIdx.x + warp_size; threadIdx.x < warp_size && i < max_threads; i += warp_size)
        sum = {sum.x + partial[i].x, sum.y + partial[i].y, sum.z + partial[i].z, sum.w + partial[i].w};
    return sum;
}

// One band of a pass, for an output and the next. The warps share out the partitions.
__device__ void multiply_band(const wj_cuda_bank &self, const wj_bank_level &level, wj_bank_time time,
                              uint32_t bin, size_t input, uint32_t slot, size_t output)
{
    const wj_bank_shape &shape = self.shape;
    const uint32_t row = level.sizes.fft_size / 4, partitions = level.sizes.partitions;
    const bool is_bin = bin < 2 * row, has_two = output + 1 < shape.outputs;
    const size_t response = wj_bank_set_of(&shape, &self.inputs[input], input, slot) * shape.outputs + output;
    const auto *x =
        reinterpret_cast<const float4 *>(self.spectra + input * shape.bins + level.first_bin + bin);
    const auto *first =
        reinterpret_cast<const float4 *>(self.filters + response * shape.bins + level.first_bin + bin);
    const float4 *second = first + (has_two ? shape.bins / 2 : 0);
    const uint32_t count = is_bin ? time.valid : 0;
    float4 sums[2] = {};
#pragma unroll 4
    for (uint32_t k = threadIdx.x / warp_size; k < count; k += max_threads / warp_size) {
        const float4 past =
            __ldg(x + (time.newest >= k ? time.newest - k : time.newest + partitions - k) * row);
        add_product(sums[0], past, __ldg(first + k * row), bin == 0);
        add_product(sums[1], past, __ldg(second + k * row), bin == 0);
    }
#pragma unroll
    for (uint32_t i = 0; i < 2; i++) {
        const float4 sum = sum_over_warps(sums[i]);
        if (threadIdx.x < warp_size && is_bin && (i == 0 || has_two))
            *reinterpret_cast<float4 *>(self.sums +
                                        voice_output(shape, input, slot, output + i) * shape.sums +
                                        level.first_sum + bin) = sum;
    }
}

// Along x, a block for each band of each level of each input. Those along y share out the outputs.
__global__ __launch_bounds__(max_threads) void multiply(const __grid_constant__ wj_cuda_bank self,
                                                        uint32_t bands)
{
    const wj_bank_shape &shape = self.shape;
    const size_t input = blockIdx.x / bands;
    uint32_t band = blockIdx.x % bands, level = 0;
    while (level + 1 < shape.level_count && band >= bands_of(shape.levels[level].sizes))
        band -= bands_of(shape.levels[level++].sizes);
    const wj_bank_input *state = &self.inputs[input];
    const wj_bank_time time = wj_bank_time_of(&shape, shape.levels[level].sizes, input, state->periods);
    const uint32_t bin = band * band_bins + threadIdx.x % warp_size * 2;
    // In the midst of a cycle, only the newest voice can be due.
    for (uint32_t number = time.phase == 0 ? 0 : state->count - 1; number < state->count; number++) {
        const uint32_t slot = wj_voice_slot(shape.voicing, state, number);
        if (wj_voice_is_due(state->voices[slot], time))
            for (size_t output = 2 * blockIdx.y; output < shape.outputs; output += 2 * gridDim.y)
                multiply_band(self, shape.levels[level], time, bin, input, slot, output);
    }
}

// A block for each output of each input.
__global__ void mix_voices(const __grid_constant__ wj_cuda_bank self)
{
    __shared__ wj_bank_time times[WJ_BANK_LEVELS];
    const wj_bank_shape &shape = self.shape;
    const size_t input = blockIdx.x / shape.outputs, output = blockIdx.x % shape.outputs;
    const wj_bank_input *state = &self.inputs[input];
    const uint32_t period = shape.voicing.period, count = state->count;
    if (threadIdx.x < shape.level_count)
        times[threadIdx.x] = wj_bank_time_of(&shape, shape.levels[threadIdx.x].sizes, input, state->periods);
    const workspace space = open_workspace(self);
    __syncthreads();
    for (uint32_t number = 0; number < count; number++) {
        const uint32_t slot = wj_voice_slot(shape.voicing, state, number);
        const size_t index = voice_output(shape, input, slot, output);
        for (uint32_t i = 0; i < shape.level_count; i++)
            if (const wj_bank_level &level = shape.levels[i]; wj_voice_is_due(state->voices[slot], times[i]))
                space.store_samples(level.sizes, self.sums + index * shape.sums + level.first_sum,
                                    self.results + index * shape.frames + level.first_frame);
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x) {
        float mix = 0, before = 0;
        for (uint32_t number = 0; number < count; number++) {
            const uint32_t slot = wj_voice_slot(shape.voicing, state, number);
            const float *result = self.results + voice_output(shape, input, slot, output) * shape.frames + i;
            float own = 0;
            for (uint32_t level = 0; level < shape.level_count; level++)
                own += result[shape.levels[level].first_frame + times[level].phase * period];
            own = __fmul_rn(own, state->voices[slot].level); // not fused, so that equal voices cancel
            mix = number == 0 ? own
                              : wj_voice_fade_in(shape.voicing, state->voices[slot].age, i, mix, before, own);
            before = own;
        }
        self.parts[static_cast<size_t>(blockIdx.x) * period + i] =
            mix * wj_ramp_level(state->gain, shape.voicing.ramp_frames, i + 1);
    }
}

// A block for each warp's worth of output samples. Its warps share out the inputs.
__global__ __launch_bounds__(max_threads) void sum_inputs(const float *parts, uint32_t inputs, size_t samples,
                                                          float *out)
{
    const size_t sample = static_cast<size_t>(blockIdx.x) * warp_size + threadIdx.x % warp_size;
    const uint32_t count = sample < samples ? inputs : 0;
    float4 sum = {};
#pragma unroll 16
    for (uint32_t input = threadIdx.x / warp_size; input < count; input += max_threads / warp_size)
        sum.x += parts[input * samples + sample];
    sum = sum_over_warps(sum);
    if (threadIdx.x < warp_size && sample < samples)
        out[sample] = sum.x;
}

const kernel_list kernels(make_turns, load_responses, blend_responses, take_input, multiply, mix_voices,
                          sum_inputs);

// For a kernel that calls store_response.
dim3 grid_for_responses(const wj_cuda_bank &self, size_t responses)
{
    constexpr uint32_t most_sharing = 64;
    const uint32_t partitions = self.shape.levels[self.shape.level_count - 1].sizes.partitions;
    return {static_cast<unsigned>(responses), self.scratch ? 1 : std::min(partitions, most_sharing)};
}

wj_status load_sets(wj_node *node, const wj_cuda_bank &self)
{
    const wj_bank *bank = static_cast<wj_bank *>(node->setup);
    const wj_bank_shape &shape = self.shape;
    const size_t count = static_cast<size_t>(shape.sets) * shape.outputs,
                 most = self.scratch ? static_cast<size_t>(shape.inputs) * shape.outputs : count,
                 batch = std::clamp<size_t>(batch_taps / shape.taps, 1, std::min(most, count));
    auto *taps = static_cast<float *>(wj_allocate_temporary(node, batch * shape.taps * sizeof(float)));
    float *uploaded = allocate<float>(node, WJ_MEMORY_LOCAL, batch * shape.taps);
    WJ_TRY(node->error->status);
    for (size_t first = 0; first < count; first += batch) {
        const size_t taken = std::min(batch, count - first);
        for (size_t i = 0; i < taken; i++)
            wj_fir_copy(&bank->responses[first + i], 0, shape.taps, taps + i * shape.taps);
        WJ_TRY(node->host->upload(node, uploaded, taps, taken * shape.taps * sizeof(float)));
        load_responses<<<grid_for_responses(self, taken), max_threads, 0, stream_of(node)>>>(self, uploaded,
                                                                                             first);
        WJ_TRY(wj_launched(node->error));
        WJ_TRY(node->host->wait(node));
    }
    node->host->release(node, uploaded);
    return WJ_OK;
}

wj_status load_blend_source(wj_node *node, wj_cuda_bank &self)
{
    const wj_blend_source source = static_cast<wj_bank *>(node->setup)->blend;
    const size_t count = static_cast<size_t>(self.shape.sets) * self.shape.outputs;
    self.blend = {allocate<float>(node, WJ_MEMORY_LOCAL, count * source.length),
                  allocate<float>(node, WJ_MEMORY_LOCAL, count), source.length};
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, self.blend.taps, source.taps, count * source.length * sizeof(float)));
    return node->host->upload(node, self.blend.arrivals, source.arrivals, count * sizeof(float));
}

} // namespace

wj_status wj_cuda_bank_create(wj_node *node, wj_cuda_bank **made)
{
    const wj_bank_shape &shape = static_cast<wj_bank *>(node->setup)->shape;
    auto *self = allocate<wj_cuda_bank>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    *made = self;
    const size_t inputs = shape.inputs, pairs = inputs * shape.outputs, voices = pairs * shape.voicing.slots;
    self->shape = shape;
    self->filters =
        allocate<float2>(node, WJ_MEMORY_LOCAL, wj_bank_stored_sets(&shape) * shape.outputs * shape.bins);
    self->spectra = allocate<float2>(node, WJ_MEMORY_LOCAL, inputs * shape.bins);
    self->sums = allocate<float2>(node, WJ_MEMORY_LOCAL, voices * shape.sums);
    self->results = allocate<float>(node, WJ_MEMORY_LOCAL, voices * shape.frames);
    self->parts = allocate<float>(node, WJ_MEMORY_LOCAL, pairs * node->period);
    self->history = allocate<float>(node, WJ_MEMORY_LOCAL, inputs * shape.history);
    self->inputs = allocate<wj_bank_input>(node, WJ_MEMORY_STATE, inputs);
    self->turns = allocate<float2>(node, WJ_MEMORY_LOCAL, shape.history / 2);
    if (shape.history > most_shared_points)
        self->scratch = allocate<float2>(node, WJ_MEMORY_LOCAL, pairs * shape.history);
    WJ_TRY(node->error->status);
    make_turns<<<blocks_for(shape.history / 2, max_threads), max_threads, 0, stream_of(node)>>>(
        self->turns, shape.history);
    WJ_TRY(wj_launched(node->error));
    WJ_TRY(shape.blends ? load_blend_source(node, *self) : load_sets(node, *self));
    wj_release_temporaries(node);
    return WJ_OK;
}

wj_status wj_cuda_bank_play(wj_node *node, const wj_cuda_bank *bank, const wj_block *block)
{
    constexpr unsigned most_sharing = 64;
    const wj_cuda_bank &self = *bank;
    const wj_bank_shape &shape = self.shape;
    const cudaStream_t stream = stream_of(node);
    const unsigned pairs = shape.inputs * shape.outputs, threads = threads_for(shape.history / 2);
    const size_t samples = static_cast<size_t>(shape.outputs) * node->period;
    uint32_t bands = 0;
    for (uint32_t level = 0; level < shape.level_count; level++)
        bands += bands_of(shape.levels[level].sizes);
    take_input<<<shape.inputs, threads, 0, stream>>>(self, *block);
    if (shape.blends)
        blend_responses<<<grid_for_responses(self, pairs), threads, 0, stream>>>(self);
    const dim3 grid(shape.inputs * bands, std::min(blocks_for(shape.outputs, 2), most_sharing));
    multiply<<<grid, max_threads, 0, stream>>>(self, bands);
    mix_voices<<<pairs, threads, 0, stream>>>(self);
    sum_inputs<<<blocks_for(samples, warp_size), max_threads, 0, stream>>>(self.parts, shape.inputs, samples,
                                                                           block->out);
    return wj_launched(node->error);
}

static wj_status create(wj_node *node, const wj_value *)
{
    wj_cuda_bank *bank = nullptr;
    WJ_TRY(wj_cuda_bank_create(node, &bank));
    node->state = bank;
    return WJ_OK;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    return wj_cuda_bank_play(node, static_cast<wj_cuda_bank *>(node->state), block);
}

const wj_half wj_bank_cuda = {.size = sizeof(wj_half), .name = "bank", .create = create, .process = process};
