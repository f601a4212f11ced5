// The plugins that come with warpjack.
#pragma once

#include <warpjack/plugin.h>

// Each is `wj_NAME_plugin`. Those in the first list also have `wj_NAME_cuda` in the CUDA module.
// clang-format off
#define WJ_PLUGINS_WITH_CUDA(X) \
    X(accumulator) \
    X(attenuation) \
    X(average) \
    X(backproject) \
    X(bank) \
    X(binaural) \
    X(camera) \
    X(cfar) \
    X(clutter) \
    X(compressor) \
    X(convolve) \
    X(delay) \
    X(destripe) \
    X(doppler) \
    X(eq) \
    X(faust) \
    X(filter) \
    X(gain) \
    X(gate) \
    X(histogram) \
    X(limiter) \
    X(loudness) \
    X(meter) \
    X(mix) \
    X(oscillator) \
    X(pan) \
    X(phantom) \
    X(points) \
    X(ramp_filter) \
    X(range) \
    X(range_angle) \
    X(read) \
    X(receive) \
    X(sar) \
    X(spectrum) \
    X(steer) \
    X(targets) \
    X(tomo)
#define WJ_PLUGINS_CPU_ONLY(X) \
    X(frame) \
    X(lv2) \
    X(play) \
    X(record) \
    X(send) \
    X(tracker) \
    X(write)
// clang-format on

#ifdef __cplusplus
extern "C" {
#endif

#define WJ_DECLARE_PLUGIN(name) extern const wj_plugin wj_##name##_plugin;
#define WJ_DECLARE_CUDA_HALF(name) extern const wj_half wj_##name##_cuda;
WJ_PLUGINS_WITH_CUDA(WJ_DECLARE_PLUGIN)
WJ_PLUGINS_WITH_CUDA(WJ_DECLARE_CUDA_HALF)
WJ_PLUGINS_CPU_ONLY(WJ_DECLARE_PLUGIN)

// Ends with NULL.
extern const wj_plugin *const wj_builtin_plugins[];

#ifdef __cplusplus
}
#endif
