// Moves impulse responses to another sample rate.
#pragma once

#include <warpjack/status.h>

#include <stddef.h>

// The taps needed at the new rate, with room for the ringing after the last one.
double wj_resampled_taps(size_t taps, double from_hz, double to_hz);

// Keeps the response's gain and timing. The ringing before its first tap is lost.
wj_status wj_resample_response(const float *in, size_t in_taps, double from_hz, float *out, size_t out_taps,
                               double to_hz, wj_error *error);
