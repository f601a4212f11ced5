#include "launch.cuh"
#include "outlet.cuh"

namespace
{

// These three have a block for each channel.
__global__ void gather_channels(wj_gather gather)
{
    const wj_wire wire = gather.wires[blockIdx.x];
    const uint32_t period = gather.period;
    const uint32_t start =
        wire.delay ? feed_line(wire.line, wire.delay, wire.source, period, *gather.clock) : 0;
    float *out = gather.out + static_cast<size_t>(blockIdx.x) * period;
    for (uint32_t i = threadIdx.x; i < period; i += blockDim.x)
        out[i] = wire.delay ? wire.line[wrap(start + i, wire.delay + period)] : wire.source[i];
    set_done_flag(gather.done_flag);
}

__global__ void run_outlet(const __grid_constant__ wj_outlet outlet)
{
    pass_outlet(outlet);
}

__global__ void blend_channels(const __grid_constant__ wj_blend blend)
{
    __shared__ wj_fades fades; // it comes over the bus, so one thread fetches it
    if (threadIdx.x == 0)
        fades = *blend.fades;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < blend.period; i += blockDim.x) {
        const size_t at = static_cast<size_t>(blockIdx.x) * blend.period + i;
        blend.out[at] = wj_blend_sample(&blend, fades, at, i);
    }
}

__global__ void count_up(volatile uint64_t *counter)
{
    __threadfence_system();
    *counter = *counter + 1;
}

template <typename Op> wj_status launch(void (*kernel)(Op), wj_stream *stream, const Op *op, wj_error *error)
{
    kernel<<<op->channels, threads_for(op->period), 0, reinterpret_cast<cudaStream_t>(stream)>>>(*op);
    return wj_launched(error);
}

const kernel_list kernels(gather_channels, run_outlet, blend_channels, count_up);

} // namespace

wj_status wj_cuda_load_kernels(wj_error *error)
{
    cudaFuncAttributes attributes;
    for (size_t i = 0; i < kernel_list::count; i++)
        WJ_TRY(wj_cuda(cudaFuncGetAttributes(&attributes, kernel_list::all[i]), "load a kernel", error));
    return WJ_OK;
}

wj_status wj_cuda_gather(wj_stream *stream, const wj_gather *gather, wj_error *error)
{
    return launch(gather_channels, stream, gather, error);
}

wj_status wj_cuda_outlet(wj_stream *stream, const wj_outlet *outlet, wj_error *error)
{
    return launch(run_outlet, stream, outlet, error);
}

wj_status wj_cuda_blend(wj_stream *stream, const wj_blend *blend, wj_error *error)
{
    return launch(blend_channels, stream, blend, error);
}

wj_status wj_cuda_count_up(wj_stream *stream, uint64_t *counter, wj_error *error)
{
    count_up<<<1, 1, 0, reinterpret_cast<cudaStream_t>(stream)>>>(counter);
    return wj_launched(error);
}
