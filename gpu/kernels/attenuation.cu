#include "launch.cuh"
#include "plugins/tomography/attenuation.h"

namespace
{

__global__ void attenuate(wj_panel detector, const float *counts, size_t values)
{
    const size_t at = global_thread(), column = at % detector.columns, row = at - column;
    if (at >= values)
        return;
    const unsigned long long filled =
        wj_attenuate(&detector, counts + row, detector.calibration + row % detector.pixels, row, column);
    if (filled > 0)
        atomicAdd(detector.filled, filled);
}

wj_status consume(wj_node *node, const wj_batch *batch)
{
    const wj_panel &detector = static_cast<wj_attenuation *>(node->setup)->detector;
    const size_t values = batch->count * detector.pixels;
    attenuate<<<blocks_for(values, max_threads), max_threads, 0, stream_of(node)>>>(
        detector, static_cast<const float *>(batch->data), values);
    WJ_TRY(wj_launched(node->error));
    return wj_attenuation_emit(node, batch);
}

const kernel_list kernels(attenuate);

} // namespace

const wj_half wj_attenuation_cuda = {.size = sizeof(wj_half),
                                     .name = "attenuation",
                                     .create = wj_attenuation_create,
                                     .consume = consume,
                                     .flush = wj_attenuation_warn};
