// FIR filters as text: a column for each channel, or one row.
#pragma once

#include <warpjack/status.h>

#include <stddef.h>

typedef struct wj_coefficients {
    float *taps;            // [channels][count]
    size_t channels, count; // at least 1
    double rate_hz;         // that the file states, or else 0
} wj_coefficients;

// The caller frees `taps`, which is NULL after a failure.
wj_status wj_coefficients_load(const char *path, wj_coefficients *result, wj_error *error);
