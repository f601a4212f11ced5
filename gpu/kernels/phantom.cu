#include "launch.cuh"
#include "plugins/tomography/phantom.h"

namespace
{

__global__ void trace_rays(wj_phantom_scene scene, size_t first, size_t count)
{
    if (global_thread() < count)
        scene.out[global_thread()] = wj_scan_value(&scene, first + global_thread());
}

wj_status project(wj_node *node, size_t first, size_t count)
{
    const wj_phantom_scene &scene = static_cast<wj_phantom *>(node->setup)->scene;
    trace_rays<<<blocks_for(count, max_threads), max_threads, 0, stream_of(node)>>>(scene, first, count);
    return wj_launched(node->error);
}

wj_status produce(wj_node *node)
{
    return wj_phantom_produce(node, project);
}

const kernel_list kernels(trace_rays);

} // namespace

const wj_half wj_phantom_cuda = {
    .size = sizeof(wj_half), .name = "phantom", .create = wj_phantom_create, .produce = produce};
