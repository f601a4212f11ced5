#pragma once

#include "launch.cuh"

// The lowest of the block's numbers. All its threads must call this.
__device__ inline uint64_t find_lowest(uint64_t number)
{
    __shared__ uint64_t of_warps[1024 / warp_size];
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        number = min(number, __shfl_xor_sync(~0U, number, offset));
    __syncthreads();
    if (threadIdx.x % warp_size == 0)
        of_warps[threadIdx.x / warp_size] = number;
    __syncthreads();
    for (unsigned warp = 0; warp < blockDim.x / warp_size; warp++)
        number = min(number, of_warps[warp]);
    return number;
}
