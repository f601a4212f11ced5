// A short transform inside a kernel. cuFFT's would be launches of their own, each longer than this
// arithmetic.
#pragma once

#include <cstdint>

// Where point `i` must be put before the transform.
__device__ inline uint32_t reversed(uint32_t i, uint32_t size)
{
    return __brev(i) >> (__clz(static_cast<int>(size)) + 1);
}

// The whole block transforms `size` points, a power of two. `turns` are those of a transform of `longest`
// points. It begins and ends with a barrier.
__device__ inline void butterflies(float2 *points, uint32_t size, const float2 *turns, uint32_t longest)
{
    for (uint32_t span = 1, stride = longest / 2; span < size; span *= 2, stride /= 2) {
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < size / 2; i += blockDim.x) {
            const uint32_t k = i & (span - 1), at = 2 * i - k;
            const float2 turn = turns[k * stride], a = points[at], b = points[at + span];
            const float2 turned = {b.x * turn.x - b.y * turn.y, b.x * turn.y + b.y * turn.x};
            points[at] = {a.x + turned.x, a.y + turned.y};
            points[at + span] = {a.x - turned.x, a.y - turned.y};
        }
    }
    __syncthreads();
}

// The same in shared memory, for a size up to `most`. It is not normalised, and `sign` is -1 for the forward
// direction.
template <uint32_t most> __device__ void transform(float2 *points, uint32_t size, float sign)
{
    __shared__ float2 turns[most / 2];
    for (uint32_t i = threadIdx.x; i < size / 2; i += blockDim.x)
        sincospif(sign * static_cast<float>(2 * i) / static_cast<float>(size), &turns[i].y, &turns[i].x);
    butterflies(points, size, turns, size);
}
