// The outlet that follows a node, for a kernel with a block for each channel. A plugin's last kernel can end
// with it, which saves a launch.
#pragma once

#include "lane.h"

// `at` is less than twice the length.
__device__ inline uint32_t wrap(uint32_t at, uint32_t length)
{
    return at < length ? at : at - length;
}

// The whole block puts a period into a line. Returns where the delayed period starts.
__device__ inline uint32_t feed_line(float *line, uint32_t delay, const float *in, uint32_t period,
                                     uint64_t clock)
{
    const uint32_t at = wj_line_start(clock, delay, period);
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x)
        line[wrap(at + i, delay + period)] = in[i];
    __syncthreads();
    return wrap(at + period, delay + period);
}

// Every thread calls this last. The block that finishes last tells the host, once all that was written is
// there.
__device__ inline void set_done_flag(wj_done_flag done_flag)
{
    if (!done_flag.done)
        return;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    __threadfence();
    if (atomicInc(done_flag.finished, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence_system();
        *static_cast<volatile uint64_t *>(done_flag.done) = 1;
    }
}

// The whole block calls it, once it has written its channel. An outlet of all zeros does nothing.
__device__ inline void pass_outlet(const wj_outlet &outlet)
{
    if (!outlet.samples)
        return;
    const size_t c = blockIdx.x;
    const uint32_t period = outlet.period, length = outlet.latency + period;
    const wj_ramp ramp = wj_ramp_aim(outlet.ramps[c], outlet.ramp_frames, *outlet.bypass);
    __syncthreads();
    const float *dry = wj_outlet_input(&outlet, c);
    uint32_t start = 0;
    if (dry && outlet.latency > 0) {
        start = feed_line(outlet.lines + c * length, outlet.latency, dry, period, *outlet.clock);
        dry = outlet.lines + c * length;
    }
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x) {
        float sample = outlet.samples[c * period + i];
        if (!wj_is_finite(sample)) {
            atomicOr(outlet.sample_faults, wj_sample_fault_of(sample));
            sample = 0;
        }
        // The input may lie across the bus, so it is read only when it is heard.
        if (ramp.to != 0 || ramp.left > 0)
            sample = wj_crossfade(sample, dry ? dry[wrap(start + i, length)] : 0,
                                  wj_ramp_level(ramp, outlet.ramp_frames, i + 1));
        outlet.samples[c * period + i] = sample;
        if (outlet.copy)
            outlet.copy[c * period + i] = sample;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        outlet.ramps[c] = wj_ramp_advance(ramp, period);
    set_done_flag(outlet.done_flag);
}

// The `process` of a half that has a wj_fused_process.
template <wj_fused_process fused> wj_status without_outlet(wj_node *node, const wj_block *block)
{
    return fused(node, block, wj_outlet{});
}
