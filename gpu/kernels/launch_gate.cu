#include "launch.cuh"
#include "launch_gate.h"

namespace
{

constexpr unsigned gate_threads = 256, words_per_lane = WJ_GATE_WRITE_BYTES / sizeof(uint32_t) / warp_size;

__device__ uint64_t now_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(time));
    return time;
}

// What the host wrote before this word, such as the input, can be read after it.
__device__ uint64_t acquire(const volatile uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

// For one whole warp, whose lanes each watch an order. Returns whether there is a period to launch.
__device__ bool wait_for_orders(volatile wj_gate *gate, uint64_t *orders)
{
    constexpr unsigned cancel = 1U << WJ_ORDER_CANCEL, launch = cancel - 1;
    const uint64_t start_ns = now_ns(), patience_ns = gate->patience_ns;
    for (;;) {
        const uint64_t order = acquire(&gate->orders[threadIdx.x % WJ_ORDER_COUNT]);
        const unsigned given = __ballot_sync(~0U, order != 0);
        if (given & cancel)
            return false;
        if ((given & launch) == launch) {
            if (threadIdx.x < WJ_ORDER_COUNT)
                orders[threadIdx.x] = order;
            return true;
        }
        if (__any_sync(~0U, now_ns() - start_ns > patience_ns)) {
            if (threadIdx.x == 0)
                gate->has_given_up = 1;
            return false;
        }
    }
}

// A warp makes one write. It asks for all its words before it stores any, since each trip over the bus is
// slow.
__device__ void make_write(wj_gate_write write)
{
    const auto *from = static_cast<const volatile uint32_t *>(write.from);
    const size_t lane = threadIdx.x % warp_size, count = write.bytes / sizeof(uint32_t);
    uint32_t words[words_per_lane];
    for (unsigned i = 0; i < words_per_lane; i++)
        words[i] = from && i * warp_size + lane < count ? from[i * warp_size + lane] : 0;
    for (unsigned i = 0; i < words_per_lane; i++)
        if (i * warp_size + lane < count)
            static_cast<uint32_t *>(write.to)[i * warp_size + lane] = words[i];
}

__device__ void make_writes(const volatile wj_gate *gate, size_t count)
{
    __shared__ wj_gate_write writes[WJ_GATE_WRITES];
    if (threadIdx.x < count) {
        const volatile wj_gate_write &write = gate->writes[threadIdx.x];
        writes[threadIdx.x] = {write.to, write.from, write.bytes};
    }
    __syncthreads();
    for (size_t i = threadIdx.x / warp_size; i < count; i += gate_threads / warp_size)
        make_write(writes[i]);
    __threadfence();
    __syncthreads();
}

// One block.
__global__ void __launch_bounds__(gate_threads) hold_gate(volatile wj_gate *gate)
{
    __shared__ uint64_t orders[WJ_ORDER_COUNT];
    if (!__syncthreads_or(threadIdx.x < warp_size && wait_for_orders(gate, orders)))
        return;
    if (orders[WJ_ORDER_WRITE_COUNT] > 1)
        make_writes(gate, orders[WJ_ORDER_WRITE_COUNT] - 1);
    if (threadIdx.x > 0)
        return;
    // The first starts at once. A tail launch starts when that and the gate have ended.
    cudaError_t code = cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(orders[WJ_ORDER_GRAPH]),
                                       cudaStreamGraphFireAndForget);
    if (code == cudaSuccess && orders[WJ_ORDER_AFTER] != WJ_NO_GRAPH)
        code = cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(orders[WJ_ORDER_AFTER]),
                               cudaStreamGraphTailLaunch);
    if (code != cudaSuccess)
        gate->launch_error = code;
}

} // namespace

// The kernel is in no kernel_list: it is loaded as it is captured, and only by a run that launches ahead.
wj_status wj_cuda_enqueue_gate(wj_stream *stream, wj_gate *gate, wj_error *error)
{
    hold_gate<<<1, gate_threads, 0, reinterpret_cast<cudaStream_t>(stream)>>>(gate);
    return wj_launched(error);
}
