#include "launch.cuh"
#include "plugins/array/camera/film.h"

#include <algorithm>

namespace
{

// A block takes one run of bins, or some pairs of one bin, so that it is short however large the job is. Each
// row of blocks leaves its share of the power in the film's scratch, [shares_at_once][pixels].
constexpr uint32_t shares_at_once = 32, rows_together = 8, pairs_at_once = 1 << 14;

__global__ void weigh_samples(const __grid_constant__ wj_camera_work work, const float *in)
{
    if (global_thread() < work.plan.samples)
        wj_camera_weigh(&work, in, blockIdx.y, global_thread());
}

__global__ void take_bins(const __grid_constant__ wj_camera_work work)
{
    const size_t at = global_thread();
    if (at < static_cast<size_t>(work.plan.mics) * work.plan.runs * WJ_CAMERA_RUN)
        work.band[at] = wj_camera_bin(work.plan, work.spectra, at);
}

__global__ void form_beams(const __grid_constant__ wj_camera_work work, float *shares, uint32_t first_run)
{
    const size_t pixel = global_thread();
    if (pixel >= work.plan.pixels)
        return;
    float power = 0;
    wj_camera_add_run(&work, pixel, first_run + blockIdx.y, &power);
    shares[static_cast<size_t>(blockIdx.y) * work.plan.pixels + pixel] = power;
}

__global__ void add_shares(const __grid_constant__ wj_camera_work work, const float *shares, uint32_t count,
                           bool are_first)
{
    const size_t pixel = global_thread();
    if (pixel >= work.plan.pixels)
        return;
    float power = are_first ? 0 : work.map[pixel];
    for (size_t i = 0; i < count; i++)
        power += wj_camera_cut_off(shares[i * work.plan.pixels + pixel]);
    work.map[pixel] = power;
}

__global__ void add_bins(const __grid_constant__ wj_camera_work work, const float *powers)
{
    if (global_thread() < work.plan.pixels)
        wj_camera_add_bins(&work, powers, global_thread());
}

// These two have a row of blocks for each microphone, and a thread for each bin and each other microphone.

__global__ void add_pairs(const __grid_constant__ wj_camera_work work, bool is_first)
{
    const size_t m = blockIdx.y, bin = global_thread() / (m + 1);
    if (bin < work.plan.bins)
        wj_camera_add_cross(&work, bin, m, global_thread() % (m + 1), is_first);
}

__global__ void take_means(const __grid_constant__ wj_camera_work work, double share)
{
    const size_t m = blockIdx.y, bin = global_thread() / (m + 1);
    if (bin < work.plan.bins)
        wj_camera_take_mean(&work, bin, m, global_thread() % (m + 1), share);
}

// The pairs of the microphones from `first` up to `end`. Several of those share each turn of another.
__global__ void steer_pairs(const __grid_constant__ wj_camera_work work, float *shares, uint32_t first_bin,
                            uint32_t first, uint32_t end)
{
    const wj_camera_plan &plan = work.plan;
    const size_t pixel = global_thread(), bin = first_bin + blockIdx.y;
    if (pixel >= plan.pixels)
        return;
    const auto turn_of = [&](size_t mic) {
        return wj_phasor(work.phases[mic * plan.padded_pixels + pixel] * (plan.first_bin + bin));
    };
    const wj_complex *cross = work.cross + bin * wj_camera_pairs(plan.mics);
    float *share = &shares[static_cast<size_t>(blockIdx.y) * plan.pixels + pixel],
          power = first > 0 ? *share : 0;
    for (uint32_t top = first; top < end; top += rows_together) {
        wj_complex sums[rows_together] = {};
        for (uint32_t n = 0; n < min(top + rows_together, end); n++) {
            const wj_complex turn = turn_of(n);
#pragma unroll
            for (uint32_t i = 0; i < rows_together; i++)
                if (n <= top + i && top + i < end) {
                    const wj_complex pair = cross[wj_camera_pairs(top + i) + n];
                    sums[i].re += pair.re * turn.re + pair.im * turn.im;
                    sums[i].im += pair.im * turn.re - pair.re * turn.im;
                }
        }
#pragma unroll
        for (uint32_t i = 0; i < rows_together; i++)
            if (top + i < end) {
                const wj_complex turn = turn_of(top + i);
                power += sums[i].re * turn.re - sums[i].im * turn.im;
            }
    }
    *share = power;
}

wj_status weigh(wj_node *node, const wj_film *film, const float *frame)
{
    const wj_camera_plan &plan = film->work.plan;
    weigh_samples<<<dim3(blocks_for(plan.samples, max_threads), plan.mics), max_threads, 0,
                    stream_of(node)>>>(film->work, frame);
    return wj_launched(node->error);
}

wj_status take_band(wj_node *node, const wj_film *film)
{
    const size_t bins = static_cast<size_t>(film->work.plan.mics) * film->work.plan.runs * WJ_CAMERA_RUN;
    take_bins<<<blocks_for(bins, max_threads), max_threads, 0, stream_of(node)>>>(film->work);
    return wj_launched(node->error);
}

wj_status map_band(wj_node *node, const wj_film *film)
{
    const wj_camera_plan &plan = film->work.plan;
    auto *shares = static_cast<float *>(film->scratch);
    const unsigned blocks = blocks_for(plan.pixels, max_threads);
    for (uint32_t first = 0; first < plan.runs; first += shares_at_once) {
        const uint32_t runs = std::min(plan.runs - first, shares_at_once);
        form_beams<<<dim3(blocks, runs), max_threads, 0, stream_of(node)>>>(film->work, shares, first);
        WJ_TRY(wj_launched(node->error));
        add_shares<<<blocks, max_threads, 0, stream_of(node)>>>(film->work, shares, runs, first == 0);
        WJ_TRY(wj_launched(node->error));
    }
    return WJ_OK;
}

wj_status map_powers(wj_node *node, const wj_film *film, const float *powers)
{
    add_bins<<<blocks_for(film->work.plan.pixels, max_threads), max_threads, 0, stream_of(node)>>>(film->work,
                                                                                                   powers);
    return wj_launched(node->error);
}

dim3 blocks_for_pairs(const wj_camera_plan &plan)
{
    return {blocks_for(static_cast<size_t>(plan.bins) * plan.mics, max_threads), plan.mics};
}

wj_status add_cross(wj_node *node, const wj_film *film, bool is_first)
{
    add_pairs<<<blocks_for_pairs(film->work.plan), max_threads, 0, stream_of(node)>>>(film->work, is_first);
    return wj_launched(node->error);
}

wj_status map_cross(wj_node *node, const wj_film *film, double share)
{
    const wj_camera_plan &plan = film->work.plan;
    auto *shares = static_cast<float *>(film->scratch);
    const unsigned blocks = blocks_for(plan.pixels, max_threads);
    const uint32_t rows = std::max(pairs_at_once / plan.mics, rows_together);
    take_means<<<blocks_for_pairs(plan), max_threads, 0, stream_of(node)>>>(film->work, share);
    WJ_TRY(wj_launched(node->error));
    for (uint32_t bin = 0; bin < plan.bins; bin += shares_at_once) {
        const uint32_t bins = std::min(plan.bins - bin, shares_at_once);
        for (uint32_t first = 0; first < plan.mics; first += rows) {
            steer_pairs<<<dim3(blocks, bins), max_threads, 0, stream_of(node)>>>(
                film->work, shares, bin, first, std::min(first + rows, plan.mics));
            WJ_TRY(wj_launched(node->error));
        }
        add_shares<<<blocks, max_threads, 0, stream_of(node)>>>(film->work, shares, bins, bin == 0);
        WJ_TRY(wj_launched(node->error));
    }
    return WJ_OK;
}

wj_status create(wj_node *node, const wj_value *)
{
    static const wj_camera_arithmetic arithmetic = {weigh,     take_band, map_band,          map_powers,
                                                    add_cross, map_cross, wj_average_on_cuda};
    const wj_camera &camera = *static_cast<wj_camera *>(node->setup);
    const size_t shares =
        std::min(camera.depth == WJ_AVERAGE_ALL ? camera.plan.bins : camera.plan.runs, shares_at_once);
    return wj_film_create(node, &arithmetic,
                          allocate<float>(node, WJ_MEMORY_LOCAL, shares * camera.plan.pixels));
}

const kernel_list kernels(weigh_samples, take_bins, form_beams, add_shares, add_bins, add_pairs, take_means,
                          steer_pairs);

} // namespace

const wj_half wj_camera_cuda = {.size = sizeof(wj_half),
                                .name = "camera",
                                .create = create,
                                .consume = wj_film_consume,
                                .flush = wj_film_flush,
                                .receive = wj_film_receive};
