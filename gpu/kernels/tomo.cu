#include "tomo_project.cuh"

namespace
{

// These have a row of blocks for each line, and a layer for each of the views that follow the group's own.

__global__ void weigh_rows(const __grid_constant__ wj_tomo_geometry g,
                           const __grid_constant__ wj_tomo_group group, const float *in, float *padded,
                           uint32_t size)
{
    const uint32_t column = static_cast<uint32_t>(global_thread());
    const size_t row = static_cast<size_t>(blockIdx.z) * g.rows + blockIdx.y;
    const float arc_from = group.views[group.count + blockIdx.z].arc_from;
    const uint32_t measured = column - g.first_measured; // wraps in a margin on the left
    if (column < size)
        padded[row * size + column] = measured < g.measured
                                          ? wj_tomo_shifted(&g, in + row * g.measured, measured) *
                                                wj_tomo_ray_weight(&g, arc_from, blockIdx.y, column)
                                          : 0;
}

__global__ void arrange_lines(const __grid_constant__ wj_tomo_geometry g,
                              const __grid_constant__ wj_tomo_group group, const wj_tomo_blend *blends,
                              const float *in, size_t stride, float *arranged)
{
    const uint32_t column = static_cast<uint32_t>(global_thread()), v = group.count + blockIdx.z;
    if (column >= g.columns)
        return;
    const float *rows = in + blockIdx.z * stride * g.rows, weight = group.views[v].weight;
    const size_t at = (static_cast<size_t>(v) * g.lines + blockIdx.y) * g.pitch + column;
    // The threads of the first two columns also write the zeros that end the line.
    if (g.beam == WJ_BEAM_CONE) {
        arranged[at] = weight * rows[blockIdx.y * stride + column];
        if (column < 2)
            arranged[at + g.columns] = 0;
        return;
    }
    wj_slices slices;
    for (unsigned k = 0; k < WJ_FLAT_SLICES; k++)
        slices.at[k] =
            weight * wj_tomo_slice_at(blends[blockIdx.y * WJ_FLAT_SLICES + k], rows, stride, column);
    reinterpret_cast<wj_slices *>(arranged)[at] = slices;
    if (column < 2)
        reinterpret_cast<wj_slices *>(arranged)[at + g.columns] = {};
}

wj_status copy(wj_node *node, float *to, const float *from, size_t count)
{
    return wj_cuda(
        cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDeviceToDevice, stream_of(node)),
        "keep a view", node->error);
}

wj_status weigh(wj_node *node, const wj_scan *scan, const float *in, uint32_t count)
{
    const dim3 blocks(blocks_for(scan->filter->size, max_threads), scan->geometry.rows, count);
    weigh_rows<<<blocks, max_threads, 0, stream_of(node)>>>(scan->geometry, scan->group, in,
                                                            scan->filter->padded, scan->filter->size);
    return wj_launched(node->error);
}

wj_status arrange(wj_node *node, const wj_scan *scan, const float *in, size_t stride, uint32_t count)
{
    const dim3 blocks(blocks_for(scan->geometry.columns, max_threads), scan->geometry.lines, count);
    arrange_lines<<<blocks, max_threads, 0, stream_of(node)>>>(scan->geometry, scan->group, scan->blends, in,
                                                               stride, scan->arranged);
    return wj_launched(node->error);
}

wj_status project(wj_node *node, const wj_scan *scan)
{
    const wj_tomo_geometry &g = scan->geometry;
    const bool is_cone = g.beam == WJ_BEAM_CONE;
    const unsigned side = is_cone ? WJ_CONE_SIDE : WJ_FLAT_SIDE,
                   slices = is_cone ? WJ_CONE_SLICES : WJ_FLAT_SLICES;
    const dim3 tiles(blocks_for(g.nx, side), blocks_for(g.ny, side), blocks_for(scan->slices.count, slices));
    const auto kernel = is_cone                 ? project_cone
                        : g.beam == WJ_BEAM_FAN ? project_flat<true>
                                                : project_flat<false>;
    kernel<<<tiles, block_threads, 0, stream_of(node)>>>(g, scan->group, scan->arranged, scan->slices,
                                                         scan->volume, scan->is_blank);
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    static const wj_tomo_arithmetic arithmetic = {&wj_rows_on_cuda, copy, weigh, arrange, project};
    return wj_scan_create(node, &arithmetic);
}

const kernel_list kernels(weigh_rows, arrange_lines, project_flat<false>, project_flat<true>, project_cone);

} // namespace

const wj_half wj_tomo_cuda = {.size = sizeof(wj_half),
                              .name = "tomo",
                              .create = create,
                              .consume = wj_scan_consume,
                              .flush = wj_scan_flush,
                              .receive = wj_scan_receive,
                              .refresh = wj_scan_refresh};
