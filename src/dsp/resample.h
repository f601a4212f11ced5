// Moves streams to another sample rate.
#pragma once

#include <warpjack/status.h>

#include <stddef.h>

// For interleaved frames. It keeps level and timing, and so reads ahead of what it gives.
typedef struct soxr wj_resampler;

wj_status wj_resampler_create(wj_resampler **resampler, size_t channels, double from_hz, double to_hz,
                              wj_error *error);
// The counts go in as what is offered and what fits, and come back as what was taken and made.
wj_status wj_resampler_run(wj_resampler *resampler, const float *in, size_t *in_frames, float *out,
                           size_t *out_frames, wj_error *error);
// Harmless on NULL.
void wj_resampler_destroy(wj_resampler *resampler);
