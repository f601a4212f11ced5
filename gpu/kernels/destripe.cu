#include "launch.cuh"
#include "plugins/tomography/destripe/hold.h"

namespace
{

// A kernel for each stage, so that the light ones need no room for windows.
template <void stage(const wj_stripe_job *, size_t)>
__global__ void treat_pixels(const __grid_constant__ wj_stripe_job job)
{
    if (global_thread() < job.pixels)
        stage(&job, global_thread());
}

// In the order of wj_stripe_stage.
const std::array stages = {treat_pixels<wj_stripes_sum>, treat_pixels<wj_stripes_average>,
                           treat_pixels<wj_stripes_compare>, treat_pixels<wj_stripes_fit>,
                           treat_pixels<wj_stripes_apply>};

wj_status copy(wj_node *node, float *to, const float *from, size_t count)
{
    return wj_cuda(
        cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDeviceToDevice, stream_of(node)),
        "keep a view", node->error);
}

wj_status treat(wj_node *node, const wj_destripe_arithmetic *, const wj_stripe_job *job)
{
    stages[job->stage]<<<blocks_for(job->pixels, max_threads), max_threads, 0, stream_of(node)>>>(*job);
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    static const wj_destripe_arithmetic arithmetic = {copy, treat};
    return wj_destripe_create(node, &arithmetic);
}

const kernel_list kernels(stages[0], stages[1], stages[2], stages[3], stages[4]);

} // namespace

const wj_half wj_destripe_cuda = {.size = sizeof(wj_half),
                                  .name = "destripe",
                                  .create = create,
                                  .consume = wj_destripe_consume,
                                  .flush = wj_destripe_flush,
                                  .receive = wj_destripe_receive};
