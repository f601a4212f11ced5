// Moves an impulse response to another sample rate, with its gain, its timing and its ringing.
#pragma once

#include <warpjack/status.h>

#include <stddef.h>
#include <stdint.h>

// Whole numbers.
typedef struct wj_rate_change {
    double from_hz, to_hz;
} wj_rate_change;

// A run of frames. Frame 0 is the same moment at both rates, and a run may begin before it.
typedef struct wj_extent {
    int64_t start, end;
} wj_extent;

static inline size_t wj_extent_frames(wj_extent extent)
{
    return (size_t)(extent.end - extent.start);
}

// The frames of ringing, at the new rate, that a response which starts at full level needs before it.
int64_t wj_usual_ringing(wj_rate_change rates);

// Where taps lie at the new rate, with the ringing before the first and after the last.
wj_extent wj_resampled_extent(wj_rate_change rates, wj_extent extent);

// How often frames of both rates fall together. Resampling starts from such a moment, so each response takes
// up to that interval of silence as well.
double wj_meetings_hz(wj_rate_change rates);

// `out` takes the resampled extent.
wj_status wj_resample_response(wj_rate_change rates, const float *in, wj_extent extent, float *out,
                               wj_error *error);

// How many of a resampled response's first taps can be left out, up to `most`. What they add to the pass band
// is 100 dB below both unity gain and the response's peak, and that holds for any smaller number too.
size_t wj_negligible_taps(wj_rate_change rates, const float *taps, size_t count, size_t most);
