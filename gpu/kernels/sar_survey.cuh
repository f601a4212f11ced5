// The kernels of autofocus.
#pragma once

#include "launch.cuh"
#include "plugins/radar/sar/survey.h"

namespace
{

__global__ void survey_patches(const __grid_constant__ wj_sar_survey job)
{
    if (global_thread() < static_cast<size_t>(job.across) * job.down)
        wj_sar_survey_patch(&job, global_thread());
}

__global__ void take_samples(const __grid_constant__ wj_sar_sampling job)
{
    if (global_thread() < job.count * job.pulses)
        wj_sar_take_sample(&job, global_thread());
}

wj_status survey(wj_node *node, const wj_sar_survey *job)
{
    const size_t patches = static_cast<size_t>(job->across) * job->down;
    survey_patches<<<blocks_for(patches, warp_size), warp_size, 0, stream_of(node)>>>(*job);
    return wj_launched(node->error);
}

wj_status sample(wj_node *node, const wj_sar_sampling *job)
{
    take_samples<<<blocks_for(job->count * job->pulses, max_threads), max_threads, 0, stream_of(node)>>>(
        *job);
    return wj_launched(node->error);
}

} // namespace
