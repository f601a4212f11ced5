#include "faulty.h"

#include <cstdlib>

namespace
{

__device__ uint64_t now_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// One block.
__global__ void misbehave(faulty self, wj_block block, uint32_t samples)
{
    const order wanted = *static_cast<const order *>(block.coefficients);
    if (threadIdx.x == 0 && *self.served != wanted.count) {
        *self.served = wanted.count;
        if (wanted.fault == FAULT_NAN)
            *self.offset = nanf("");
        if (wanted.fault == FAULT_TRAP)
            __trap();
        for (const uint64_t start = now_ns();
             wanted.fault == FAULT_STALL && now_ns() - start < wanted.stall_ms * 1e6F;) {
        }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < samples; i += blockDim.x)
        block.out[i] = block.in[i] + *self.offset;
}

wj_status process(wj_node *node, const wj_block *block)
{
    misbehave<<<1, 64, 0, reinterpret_cast<cudaStream_t>(node->stream)>>>(
        *static_cast<faulty *>(node->state), *block, node->out_channels * block->frames);
    if (getenv("FAULTY_CALLS_HOST"))
        cudaLaunchHostFunc(
            reinterpret_cast<cudaStream_t>(node->stream), [](void *) {}, nullptr);
    const cudaError_t code = cudaGetLastError();
    return code == cudaSuccess ? WJ_OK : wj_fail(node->error, WJ_FAILED, "%s", cudaGetErrorString(code));
}

} // namespace

const wj_half wj_cuda_entry = {
    .size = sizeof(wj_half), .name = "faulty", .create = faulty_create, .process = process};
