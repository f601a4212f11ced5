// The CUDA half of `range_angle`, and what `cfar` needs of the device to find angles.
#include "launch.cuh"
#include "plugins/radar/angles/locator.h"
#include "plugins/radar/angles/range_angle.h"

namespace
{

__global__ void gather_channels(wj_cfar_plan plan, const wj_complex *frame, const wj_cfar_hit *hits,
                                wj_complex *gathered, size_t values)
{
    const size_t i = global_thread();
    if (i < values)
        gathered[i] = frame[wj_locator_source(plan, hits, i)];
}

wj_status gather(wj_node *node, const wj_locator *self, const wj_complex *frame, const wj_cfar_hit *hits,
                 size_t count)
{
    const size_t values = count * WJ_LOCATOR_ROWS * self->antennas.count;
    WJ_TRY(node->host->upload(node, self->local_hits, hits, count * sizeof *hits));
    gather_channels<<<blocks_for(values, max_threads), max_threads, 0, stream_of(node)>>>(
        self->plan, frame, self->local_hits, self->local_gathered, values);
    WJ_TRY(wj_launched(node->error));
    return node->host->download(node, self->gathered, self->local_gathered, values * sizeof(wj_complex));
}

// A thread for each cell of the picture, which adds the speeds from `first` up to `end`.
__global__ void add_speeds(const __grid_constant__ wj_beams beams, const wj_complex *frame, uint32_t first,
                           uint32_t end)
{
    const size_t cell = global_thread();
    const auto azimuth = static_cast<uint32_t>(cell / beams.bins);
    if (azimuth >= beams.azimuths)
        return;
    frame += cell % beams.bins;
    float power = first > 0 ? beams.picture[cell] : 0;
    for (uint32_t speed = first; speed < end; speed++) {
        wj_complex sum = {0, 0};
        for (uint32_t channel = 0; channel < beams.channels; channel++) {
            const wj_complex term = wj_turned(frame[wj_beams_profile(&beams, speed, channel)],
                                              wj_beams_weight(&beams, azimuth, speed, channel));
            sum = {sum.re + term.re, sum.im + term.im};
        }
        power += sum.re * sum.re + sum.im * sum.im;
    }
    beams.picture[cell] = power;
}

wj_status draw(wj_node *node, const wj_complex *frame)
{
    constexpr uint32_t terms_per_launch = 512; // so that no block holds up the sound
    const wj_beams &beams = *static_cast<wj_beams *>(node->setup);
    const uint32_t speeds = blocks_for(terms_per_launch, beams.channels);
    const unsigned blocks = blocks_for(wj_shape_elements(node->out_shape), max_threads);
    for (uint32_t first = 0; first < beams.speeds; first += speeds) {
        add_speeds<<<blocks, max_threads, 0, stream_of(node)>>>(beams, frame, first,
                                                                min(first + speeds, beams.speeds));
        WJ_TRY(wj_launched(node->error));
    }
    return WJ_OK;
}

wj_status move_to_device(wj_node *node, const wj_complex **table, size_t count)
{
    auto *local = allocate<wj_complex>(node, WJ_MEMORY_LOCAL, count);
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, local, *table, count * sizeof *local));
    *table = local;
    return WJ_OK;
}

wj_status create(wj_node *node, const wj_value *)
{
    wj_beams &beams = *static_cast<wj_beams *>(node->setup);
    beams.picture = allocate<float>(node, WJ_MEMORY_LOCAL, wj_shape_elements(node->out_shape));
    WJ_TRY(move_to_device(node, &beams.steering, static_cast<size_t>(beams.azimuths) * beams.channels));
    return move_to_device(node, &beams.catching_up, wj_beams_speed_factors(&beams));
}

wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_beams_consume(node, batch, draw);
}

const kernel_list kernels(gather_channels, add_speeds);

} // namespace

wj_status wj_locator_use_device(wj_node *node, wj_locator *self)
{
    self->gather = gather;
    self->local_hits = allocate<wj_cfar_hit>(node, WJ_MEMORY_LOCAL, WJ_LOCATOR_HITS);
    self->local_gathered =
        allocate<wj_complex>(node, WJ_MEMORY_LOCAL, WJ_LOCATOR_HITS * WJ_LOCATOR_ROWS * self->antennas.count);
    return node->error->status;
}

const wj_half wj_range_angle_cuda = {
    .size = sizeof(wj_half), .name = "range_angle", .create = create, .consume = consume};
