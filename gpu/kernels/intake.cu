// The CUDA halves of the sources, which decode their samples once those are on the device.
#include "launch.cuh"
#include "plugins/io/intake.h"

namespace
{

__global__ void decode_samples(const __grid_constant__ wj_samples samples, const unsigned char *stored,
                               float *out, size_t count)
{
    const size_t i = global_thread();
    if (i < count)
        out[i] = wj_samples_decode(&samples, stored, i);
}

wj_status decode(wj_node *node, const wj_samples *samples, const void *stored, float *out, size_t count)
{
    decode_samples<<<blocks_for(count, max_threads), max_threads, 0, stream_of(node)>>>(
        *samples, static_cast<const unsigned char *>(stored), out, count);
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    return wj_intake_create(node, decode);
}

constexpr wj_half source(const char *name)
{
    return {.size = sizeof(wj_half),
            .name = name,
            .create = create,
            .produce = wj_intake_produce,
            .flush = wj_intake_flush};
}

const kernel_list kernels(decode_samples);

} // namespace

const wj_half wj_read_cuda = source("read");
const wj_half wj_receive_cuda = source("receive");
