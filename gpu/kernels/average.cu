#include "launch.cuh"
#include "plugins/measure/average/average.h"

namespace
{

// A thread takes one value through all the steps, and touches no other's.
__global__ void add_frames(const __grid_constant__ wj_average_run run)
{
    const size_t i = global_thread();
    for (size_t n = 0; i < run.plan.values && n < run.count; n++)
        wj_average_apply(&run, n, i);
}

wj_status create(wj_node *node, const wj_value *)
{
    return wj_average_create(node, wj_average_on_cuda);
}

const kernel_list kernels(add_frames);

} // namespace

wj_status wj_average_on_cuda(wj_node *node, const wj_average_run *run)
{
    add_frames<<<blocks_for(run->plan.values, max_threads), max_threads, 0, stream_of(node)>>>(*run);
    return wj_launched(node->error);
}

const wj_half wj_average_cuda = {.size = sizeof(wj_half),
                                 .name = "average",
                                 .create = create,
                                 .consume = wj_average_consume,
                                 .flush = wj_average_flush,
                                 .receive = wj_average_receive};
