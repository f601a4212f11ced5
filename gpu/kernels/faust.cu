#include "faust.h"
#include "launch.cuh"
#include "lowest.cuh"

namespace
{

constexpr unsigned sum_threads = 1024;

// One block, in which each thread owns some voices. The messages lie across the bus, so they are fetched
// together.
__global__ void __launch_bounds__(max_threads) take_messages(wj_faust_keyboard keyboard, wj_block block)
{
    __shared__ wj_midi_event events[WJ_MAX_MIDI_EVENTS];
    const uint32_t count = min(block.midi_in->count, WJ_MAX_MIDI_EVENTS);
    wj_faust_player player = *keyboard.player;
    for (uint32_t v = threadIdx.x; v < keyboard.count; v += blockDim.x)
        wj_faust_advance(&keyboard.notes[v], static_cast<int>(block.frames));
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        events[i] = block.midi_in->events[i];
    __syncthreads();

    for (uint32_t i = 0; i < count; i++) {
        const wj_midi_event event = events[i];
        wj_faust_player_follow(&player, event);
        if ((event.bytes[0] & 0xF0) != WJ_NOTE_ON) {
            for (uint32_t v = threadIdx.x; v < keyboard.count; v += blockDim.x)
                wj_faust_follow(&keyboard, &player, v, event);
            continue;
        }
        uint64_t rank = UINT64_MAX;
        for (uint32_t v = threadIdx.x; v < keyboard.count; v += blockDim.x)
            rank = min(rank, wj_faust_rank(&keyboard, v, event));
        const uint32_t chosen = find_lowest(rank) % WJ_FAUST_MAX_VOICES;
        if (chosen % blockDim.x == threadIdx.x)
            wj_faust_start(&keyboard, &player, chosen, event);
    }
    if (threadIdx.x == 0)
        *keyboard.player = player;
}

__device__ float sum_warp(float sum)
{
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        sum += __shfl_xor_sync(~0U, sum, offset);
    return sum;
}

// A block for each sample. The order is fixed, so a render repeats bit for bit.
__global__ void __launch_bounds__(sum_threads)
    sum_instances(const float *__restrict__ samples, uint32_t instances, float scale, float *out)
{
    __shared__ float of_warps[sum_threads / warp_size];
    const float *row = samples + static_cast<size_t>(blockIdx.x) * instances;
    float sum = 0;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < instances; i += blockDim.x)
        sum += row[i];
    sum = sum_warp(sum);
    if (threadIdx.x % warp_size == 0)
        of_warps[threadIdx.x / warp_size] = sum;
    __syncthreads();
    sum = sum_warp(threadIdx.x < blockDim.x / warp_size ? of_warps[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum * scale;
}

const kernel_list kernels(take_messages, sum_instances);

} // namespace

wj_status wj_faust_launch_voices(wj_node *node, const wj_faust_keyboard *keyboard, const wj_block *block)
{
    take_messages<<<1, threads_for(keyboard->count), 0, stream_of(node)>>>(*keyboard, *block);
    return wj_launched(node->error);
}

wj_status wj_faust_launch_sum(wj_node *node, const float *samples, const wj_block *block)
{
    const auto *rack = static_cast<const wj_faust_rack *>(node->setup);
    const unsigned threads = min(blocks_for(node->instances, 8 * warp_size) * warp_size, sum_threads);
    sum_instances<<<rack->outputs * block->frames, threads, 0, stream_of(node)>>>(samples, node->instances,
                                                                                  rack->scale, block->out);
    return wj_launched(node->error);
}
