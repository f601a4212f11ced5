#include "lane.h"
#include "launch.cuh"

namespace
{

// A block for each channel.
__global__ void gather_channels(wj_gather gather)
{
    const wj_wire wire = gather.wires[blockIdx.x];
    const uint32_t period = gather.period;
    float *out = gather.out + static_cast<size_t>(blockIdx.x) * period;
    if (wire.delay == 0) {
        for (uint32_t i = threadIdx.x; i < period; i += blockDim.x)
            out[i] = wire.source[i];
        return;
    }
    const uint32_t length = wire.delay + period, at = static_cast<uint32_t>(*gather.clock * period % length);
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x)
        wire.line[(at + i) % length] = wire.source[i];
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x)
        out[i] = wire.line[(at + period + i) % length];
}

__global__ void count_up(volatile uint64_t *counter)
{
    __threadfence_system();
    *counter = *counter + 1;
}

} // namespace

wj_status wj_cuda_gather(wj_stream *stream, const wj_gather *gather, wj_error *error)
{
    gather_channels<<<gather->channels, threads_for(gather->period), 0,
                      reinterpret_cast<cudaStream_t>(stream)>>>(*gather);
    return wj_launched(error);
}

wj_status wj_cuda_count_up(wj_stream *stream, uint64_t *counter, wj_error *error)
{
    count_up<<<1, 1, 0, reinterpret_cast<cudaStream_t>(stream)>>>(counter);
    return wj_launched(error);
}
