#include "launch.cuh"
#include "plugins/radar/clutter/clutter.h"

namespace
{

// A thread takes one value through all the steps, and touches no other's. The steps depend on each other, but
// their loads do not, so several of those are under way at once.
__global__ void apply_steps(const __grid_constant__ wj_clutter_run run)
{
    constexpr size_t at_once = 16;
    const size_t i = global_thread();
    for (size_t first = 0; i < run.values && first < run.count; first += at_once) {
        float values[at_once];
#pragma unroll
        for (size_t k = 0; k < at_once; k++)
            values[k] = first + k < run.count ? wj_clutter_value(&run, first + k, i) : 0;
#pragma unroll
        for (size_t k = 0; k < at_once; k++)
            if (first + k < run.count)
                wj_clutter_apply(&run, first + k, i, values[k]);
    }
}

wj_status apply(wj_node *node, const wj_clutter_run *run)
{
    apply_steps<<<blocks_for(run->values, max_threads), max_threads, 0, stream_of(node)>>>(*run);
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    return wj_clutter_create(node, apply);
}

const kernel_list kernels(apply_steps);

} // namespace

const wj_half wj_clutter_cuda = {.size = sizeof(wj_half),
                                 .name = "clutter",
                                 .create = create,
                                 .consume = wj_clutter_consume,
                                 .flush = wj_clutter_flush,
                                 .receive = wj_clutter_receive};
