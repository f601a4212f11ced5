#include "launch.cuh"
#include "plugins/spatial/pan/pan.h"

namespace
{

constexpr unsigned warps = max_threads / warp_size;
constexpr unsigned chunk = WJ_WFS_CHUNK;
constexpr unsigned frames_per_lane = chunk / warp_size;

struct vbap_half {
    wj_vbap_shares shares;
    wj_ramp *ramps; // [speaker][source]
    uint32_t sources, ramp_frames;
};

struct pan_half {
    vbap_half vbap;
    wj_wfs_field field;
};

__device__ wj_ramp aimed_ramp(const vbap_half &self, const wj_block &block, uint32_t speaker, size_t source)
{
    const wj_vbap_aim *aim = static_cast<const wj_vbap_aim *>(block.coefficients) + source;
    return wj_ramp_aim(self.ramps[static_cast<size_t>(speaker) * self.sources + source], self.ramp_frames,
                       wj_vbap_gain(&self.shares, aim, speaker));
}

// Adds up the warps' sums for a chunk of the block's loudspeaker, in a fixed order.
__device__ void write_chunk(const wj_block &block, const float (&sums)[frames_per_lane])
{
    __shared__ float all[warps][chunk];
    const uint32_t first = blockIdx.y * chunk;
    for (unsigned k = 0; k < frames_per_lane; k++)
        all[threadIdx.x / warp_size][threadIdx.x % warp_size + k * warp_size] = sums[k];
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < chunk && first + i < block.frames; i += blockDim.x) {
        float sum = 0;
        for (unsigned warp = 0; warp < warps; warp++)
            sum += all[warp][i];
        block.out[static_cast<size_t>(blockIdx.x) * block.frames + first + i] = sum;
    }
}

// A block for each loudspeaker and chunk. Each thread looks at one source, and its warp then plays those of
// its 32 that this loudspeaker has.
__global__ void sum_vbap(vbap_half self, wj_block block)
{
    __shared__ wj_ramp ramps[max_threads];
    const unsigned lane = threadIdx.x % warp_size, lead = threadIdx.x - lane;
    float sums[frames_per_lane] = {};
    for (size_t base = 0; base < self.sources; base += max_threads) {
        const size_t own = base + threadIdx.x;
        const wj_ramp ramp = own < self.sources ? aimed_ramp(self, block, blockIdx.x, own) : wj_ramp{};
        ramps[threadIdx.x] = ramp;
        __syncwarp();
        for (unsigned left = __ballot_sync(~0U, ramp.to != 0 || ramp.left > 0); left; left &= left - 1) {
            const unsigned slot = lead + __ffs(left) - 1;
            for (unsigned k = 0; k < frames_per_lane; k++) {
                const uint32_t i = blockIdx.y * chunk + lane + k * warp_size;
                if (i < block.frames)
                    sums[k] += block.in[(base + slot) * block.frames + i] *
                               wj_ramp_level(ramps[slot], self.ramp_frames, i + 1);
            }
        }
        __syncwarp();
    }
    write_chunk(block, sums);
}

// A thread for each loudspeaker and source.
__global__ void advance_vbap(vbap_half self, wj_block block)
{
    const size_t cell = global_thread();
    if (cell < static_cast<size_t>(self.shares.speakers) * self.sources)
        self.ramps[cell] = wj_ramp_advance(
            aimed_ramp(self, block, static_cast<uint32_t>(cell / self.sources), cell % self.sources),
            block.frames);
}

// A block for each source. One thread runs the pre-filter, and all make Farrow's terms.
__global__ void write_wfs_lines(wj_wfs_field field, wj_block block)
{
    __shared__ float window[WJ_WFS_PAST + chunk];
    wj_wfs_source *source = field.sources + blockIdx.x;
    const float *in = block.in + static_cast<size_t>(blockIdx.x) * block.frames;
    const uint32_t now = static_cast<uint32_t>(*block.clock * block.frames);
    if (threadIdx.x == blockDim.x - 1)
        wj_wfs_begin(&field, source, static_cast<const wj_wfs_aim *>(block.coefficients) + blockIdx.x,
                     block.frames);
    for (uint32_t first = 0; first < block.frames; first += chunk) {
        const uint32_t count = min(chunk, block.frames - first);
        for (uint32_t i = threadIdx.x; i < WJ_WFS_PAST + count; i += blockDim.x)
            window[i] = i < WJ_WFS_PAST ? source->past[i] : in[first + i - WJ_WFS_PAST];
        __syncthreads();
        if (threadIdx.x == 0) {
            double state[WJ_WFS_SECTIONS];
            for (unsigned k = 0; k < WJ_WFS_SECTIONS; k++)
                state[k] = source->sections[k];
#pragma unroll 4
            for (uint32_t i = 0; i < count; i++)
                window[WJ_WFS_PAST + i] = wj_wfs_prefilter(&field, state, window[WJ_WFS_PAST + i]);
            for (unsigned k = 0; k < WJ_WFS_SECTIONS; k++)
                source->sections[k] = state[k];
        }
        __syncthreads();
        for (uint32_t item = threadIdx.x; item < WJ_FARROW_TERMS * count; item += blockDim.x) {
            const uint32_t k = item / count, i = item % count, at = (now + first + i) & (field.length - 1);
            float term = 0, *line = wj_wfs_lines(&field, blockIdx.x) + k * wj_wfs_stride(&field);
            for (unsigned tap = 0; tap < WJ_FARROW_TAPS; tap++)
                term += field.farrow->terms[k][tap] * window[i + tap];
            line[at] = term;
        }
        if (threadIdx.x < WJ_WFS_PAST)
            source->past[threadIdx.x] = window[count + threadIdx.x];
        __syncthreads();
    }
}

struct playing_voice {
    wj_wfs_cell cell;
    wj_ramp gain;
    uint32_t source, filled;
};

// The voice's sample `i` of the block's chunk.
__device__ float play_voice(const wj_wfs_field &field, const playing_voice &voice,
                            const wj_wfs_speaker &speaker, uint32_t now, uint32_t i)
{
    const uint32_t frame = blockIdx.y * chunk + i;
    const wj_wfs_tap tap =
        wj_wfs_tap_at(&field, &voice.cell, &speaker, static_cast<float>(i + 1), voice.cell.side < 0);
    const float whole = floorf(tap.delay);
    const uint32_t age = voice.cell.age + static_cast<int32_t>(whole); // huge if negative
    const float *terms = wj_wfs_lines(&field, voice.source) + ((now + frame - age) & (field.length - 1));
    const float sample = wj_farrow_sum(terms, wj_wfs_stride(&field), tap.delay - whole - 0.5F);
    return age <= voice.filled + frame
               ? sample * tap.weight * wj_ramp_level(voice.gain, field.ramp_frames, frame + 1)
               : 0;
}

// As sum_vbap, with two voices for each source.
__global__ void sum_wfs(wj_wfs_field field, wj_block block)
{
    __shared__ playing_voice voices[max_threads];
    const wj_wfs_speaker speaker = field.speakers[blockIdx.x];
    const unsigned lane = threadIdx.x % warp_size, lead = threadIdx.x - lane;
    const uint32_t now = static_cast<uint32_t>(*block.clock * block.frames), first = blockIdx.y * chunk;
    const uint32_t count = min(chunk, block.frames - first);
    float sums[frames_per_lane] = {};
    for (uint32_t base = 0; base < 2 * field.source_count; base += max_threads) {
        // Neighbours, which often play together, go to different warps.
        const uint32_t own = base + lane * warps + threadIdx.x / warp_size, index = own % field.source_count;
        const wj_wfs_source *source = field.sources + index;
        const wj_wfs_voice *voice = &source->voices[own >= field.source_count];
        bool plays = own < 2 * field.source_count && wj_wfs_is_heard(voice);
        if (plays) {
            const wj_wfs_cell cell = wj_wfs_cell_at(&field, voice, &speaker, first);
            voices[threadIdx.x] = {cell, voice->gain, index, source->filled};
            plays = wj_wfs_plays(&field, &cell, &speaker, count);
        }
        __syncwarp();
        for (unsigned left = __ballot_sync(~0U, plays); left; left &= left - 1)
            for (unsigned k = 0; k < frames_per_lane; k++)
                if (k * warp_size < count)
                    sums[k] +=
                        play_voice(field, voices[lead + __ffs(left) - 1], speaker, now, lane + k * warp_size);
        __syncwarp();
    }
    write_chunk(block, sums);
}

wj_status create(wj_node *node, const wj_value *)
{
    const auto *pan = static_cast<const wj_pan *>(node->setup);
    pan_half *self = allocate<pan_half>(node, WJ_MEMORY_HOST, 1);
    node->state = self;
    WJ_TRY(node->error->status);
    if (pan->is_wfs)
        return wj_wfs_create(node, &pan->wfs, &self->field);
    const wj_vbap_shares &shares = pan->vbap.shares;
    const size_t share_count = static_cast<size_t>(shares.imaginary) * shares.speakers;
    float *local = allocate<float>(node, WJ_MEMORY_LOCAL, share_count + 1);
    self->vbap = {
        {shares.speakers, shares.imaginary, local},
        allocate<wj_ramp>(node, WJ_MEMORY_STATE, static_cast<size_t>(shares.speakers) * node->in_channels),
        node->in_channels,
        wj_ramp_frames(node->rate_hz)};
    WJ_TRY(node->error->status);
    return share_count > 0 ? node->host->upload(node, local, shares.shares, share_count * sizeof(float))
                           : WJ_OK;
}

wj_status process(wj_node *node, const wj_block *block)
{
    const auto *self = static_cast<const pan_half *>(node->state);
    const dim3 grid(node->out_channels, blocks_for(block->frames, chunk));
    if (static_cast<const wj_pan *>(node->setup)->is_wfs) {
        write_wfs_lines<<<node->in_channels, max_threads, 0, stream_of(node)>>>(self->field, *block);
        WJ_TRY(wj_launched(node->error));
        sum_wfs<<<grid, max_threads, 0, stream_of(node)>>>(self->field, *block);
    } else {
        sum_vbap<<<grid, max_threads, 0, stream_of(node)>>>(self->vbap, *block);
    }
    return wj_launched(node->error);
}

wj_status after(wj_node *node, const wj_block *block)
{
    if (static_cast<const wj_pan *>(node->setup)->is_wfs)
        return WJ_OK;
    const size_t cells = static_cast<size_t>(node->out_channels) * node->in_channels;
    advance_vbap<<<blocks_for(cells, max_threads), max_threads, 0, stream_of(node)>>>(
        static_cast<const pan_half *>(node->state)->vbap, *block);
    return wj_launched(node->error);
}

const kernel_list kernels(sum_vbap, advance_vbap, write_wfs_lines, sum_wfs);

} // namespace

const wj_half wj_pan_cuda = {
    .size = sizeof(wj_half), .name = "pan", .create = create, .process = process, .after = after};
