// Turns CUDA's results into ours. For C and CUDA alike.
#pragma once

#include <warpjack/plugin.h>

#include <cuda_runtime_api.h>

// `doing` completes "CUDA failed to ...".
static inline wj_status wj_cuda(cudaError_t code, const char *doing, wj_error *error)
{
    if (code == cudaSuccess)
        return WJ_OK;
    (void)cudaGetLastError(); // or the next launch would be blamed for it
    return wj_fail(error, code == cudaErrorMemoryAllocation ? WJ_NO_MEMORY : WJ_FAILED,
                   "CUDA failed to %s: %s", doing, cudaGetErrorString(code));
}

// The result of the launches since the last call.
static inline wj_status wj_launched(wj_error *error)
{
    return wj_cuda(cudaGetLastError(), "launch a kernel", error);
}
