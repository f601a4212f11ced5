// The kernel of dsp/delay_lines.h. A file that includes this names `delay_channels` in its kernel_list.
#pragma once

#include "dsp/delay_lines.h"
#include "launch.cuh"

namespace
{

__device__ float read_line(const float *line, uint32_t mask, const wj_delay_filter *filter, uint32_t now)
{
    const uint32_t start = now - filter->oldest;
    float sum = filter->taps[0] * line[start & mask];
    for (uint32_t k = 1; k < filter->count; k++)
        sum += filter->taps[k] * line[(start + k) & mask];
    return sum;
}

__device__ float read_gliding(const float *line, uint32_t mask, const wj_farrow *farrow, wj_glide_tap tap,
                              uint32_t now)
{
    float sum = 0;
    for (uint32_t k = 0; k < WJ_FARROW_TAPS; k++)
        sum +=
            line[(now - tap.oldest + k) & mask] * wj_farrow_sum(&farrow->terms[0][k], WJ_FARROW_TAPS, tap.u);
    return sum;
}

// A block for each channel.
__global__ void delay_channels(wj_delay_lines self, wj_block block)
{
    __shared__ const wj_delay_filter *target;
    wj_delay_channel *channel = self.channels + blockIdx.x;
    float *line = self.samples + static_cast<size_t>(blockIdx.x) * self.length;
    const size_t row = static_cast<size_t>(blockIdx.x) * block.frames;
    const uint32_t mask = self.length - 1, start = static_cast<uint32_t>(*block.clock * block.frames);

    if (threadIdx.x == 0)
        target = wj_delay_begin(
            channel, static_cast<const wj_delay_filter *>(block.coefficients) + blockIdx.x, self.fade_frames);
    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x)
        line[(start + i) & mask] = block.in[row + i];
    __syncthreads();

    for (uint32_t i = threadIdx.x; i < block.frames; i += blockDim.x) {
        if (i < channel->gliding) {
            block.out[row + i] =
                read_gliding(line, mask, self.farrow, wj_delay_glide_at(channel, i), start + i);
            continue;
        }
        const wj_fade fade = wj_fade_at(channel->left, self.fade_frames, wj_delay_waits(channel, target), i);
        const wj_delay_filter *old_filter = fade.is_next ? &channel->to : &channel->from;
        const float sample = read_line(line, mask, fade.is_next ? target : &channel->to, start + i);
        block.out[row + i] =
            fade.old > 0 ? wj_fade_blend(fade, read_line(line, mask, old_filter, start + i), sample) : sample;
    }
    __syncthreads();

    if (threadIdx.x == 0)
        wj_delay_advance(channel, target, self.fade_frames, block.frames);
}

wj_status run_delay_lines(wj_node *node, const wj_delay_lines &lines, const wj_block &block)
{
    delay_channels<<<lines.count, threads_for(block.frames), 0, stream_of(node)>>>(lines, block);
    return wj_launched(node->error);
}

} // namespace
