// What the two halves of `range_angle` share. The input is [channel][speed][range], with one speed for
// profiles.
#pragma once

#include "plugins/radar/angles/antennas.h"

// The node's `setup`. Its tables are in host memory, until a CUDA half has uploaded them.
typedef struct wj_beams {
    uint32_t channels, receivers, speeds, bins, azimuths;
    const wj_complex *steering;    // [azimuth][channel], divided by the channels
    const wj_complex *catching_up; // [speed][transmitter]
    float *picture;                // local: [azimuth][range]
} wj_beams;

WJ_INLINE size_t wj_beams_speed_factors(const wj_beams *beams)
{
    return (size_t)beams->speeds * (beams->channels / beams->receivers);
}

WJ_INLINE wj_complex wj_beams_weight(const wj_beams *beams, uint32_t azimuth, uint32_t speed,
                                     uint32_t channel)
{
    const size_t transmitters = beams->channels / beams->receivers;
    return wj_turned(beams->steering[(size_t)azimuth * beams->channels + channel],
                     beams->catching_up[speed * transmitters + channel / beams->receivers]);
}

// Where a profile starts in a frame.
WJ_INLINE size_t wj_beams_profile(const wj_beams *beams, uint32_t speed, uint32_t channel)
{
    return ((size_t)channel * beams->speeds + speed) * beams->bins;
}

// Has `draw` fill the picture of each frame, and emits it.
static inline wj_status wj_beams_consume(wj_node *node, const wj_batch *batch,
                                         wj_status (*draw)(wj_node *, const wj_complex *frame))
{
    const wj_beams *beams = (const wj_beams *)node->setup;
    const wj_axis axes[] = {node->out_shape->axes[0], batch->axes[node->in_shape->rank - 1]};
    for (size_t i = 0; i < batch->count; i++) {
        const wj_batch frame = wj_batch_part(batch, node->in_shape, i, 1);
        const wj_batch picture = {1, beams->picture, frame.stamps, NULL, axes};
        WJ_TRY(draw(node, (const wj_complex *)frame.data));
        WJ_TRY(node->host->emit(node, &picture));
    }
    return WJ_OK;
}
