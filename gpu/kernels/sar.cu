#include "launch.cuh"
#include "plugins/radar/sar/pulses.h"
#include "sar_project.cuh"
#include "sar_survey.cuh"

namespace
{

// A row of blocks for each profile.
__global__ void make_bins(wj_sar_run run, uint32_t length)
{
    const size_t bin = global_thread(), row = static_cast<size_t>(blockIdx.y) * length;
    if (bin >= length)
        return;
    const wj_complex value = run.profiles[row + bin];
    if (run.bins)
        run.bins[row + bin] = wj_sar_make_bin(run.profiles + row, static_cast<uint32_t>(bin), length);
    if (run.copies)
        run.copies[row + bin] = value;
}

__global__ void scale_image(const float2 *sum, float factor, size_t pixels, float2 *image)
{
    const size_t i = global_thread();
    if (i < pixels)
        image[i] = {factor * sum[i].x, factor * sum[i].y};
}

wj_status prepare(wj_node *node, wj_sar_run run, uint32_t length)
{
    make_bins<<<dim3(blocks_for(length, max_threads), static_cast<unsigned>(run.count)), max_threads, 0,
                stream_of(node)>>>(run, length);
    return wj_launched(node->error);
}

wj_status project(wj_node *node, const wj_aperture *aperture, bool is_first)
{
    const wj_sar_grid &grid = aperture->grid;
    pulse_group group = {.count = aperture->grouped};
    memcpy(group.pulses, aperture->group, sizeof group.pulses);
    const scales scale = scales_for(grid);
    const size_t window_bytes = 2 * sizeof(float4) * scale.half_window * scale.pulses_per_round;
    const dim3 tiles(blocks_for(grid.width, WJ_SAR_TILE), blocks_for(grid.height, WJ_SAR_TILE));
    const auto kernel = grid.range_power != 0 ? backproject<true> : backproject<false>;
    kernel<<<tiles, tile_threads, window_bytes, stream_of(node)>>>(
        grid, group, scale, reinterpret_cast<const float4 *>(aperture->bins),
        reinterpret_cast<float2 *>(aperture->sum), is_first);
    return wj_launched(node->error);
}

wj_status scale(wj_node *node, const wj_aperture *aperture, float factor)
{
    const size_t pixels = wj_shape_elements(node->out_shape);
    scale_image<<<blocks_for(pixels, max_threads), max_threads, 0, stream_of(node)>>>(
        reinterpret_cast<float2 *>(aperture->sum), factor, pixels,
        reinterpret_cast<float2 *>(aperture->image));
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    static const wj_sar_arithmetic arithmetic = {prepare, project, scale, survey, sample};
    return wj_sar_create(node, &arithmetic);
}

const kernel_list kernels(backproject<false>, backproject<true>, make_bins, scale_image, survey_patches,
                          take_samples);

} // namespace

const wj_half wj_sar_cuda = {.size = sizeof(wj_half),
                             .name = "sar",
                             .create = create,
                             .consume = wj_sar_consume,
                             .flush = wj_sar_flush,
                             .receive = wj_sar_receive,
                             .refresh = wj_sar_refresh};
