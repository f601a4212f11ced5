// The ramp filter, by FFT along rows. Both halves of `ramp_filter` and of `tomo` are built with this, and
// supply only the arithmetic.
#pragma once

#include "plugins/tomography/gaps.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WJ_MAX_ROW_LENGTH = 1 << 16 };

typedef enum wj_ramp_window {
    WJ_RAMP_NONE,
    WJ_RAMP_SHEPP_LOGAN,
    WJ_RAMP_COSINE,
    WJ_RAMP_HAMMING,
    WJ_RAMP_HANN,
} wj_ramp_window;

// The choices of a `window` key, in the order above.
extern const char *const wj_ramp_window_names[];

typedef struct wj_row_filter wj_row_filter;

typedef struct wj_row_arithmetic {
    // Copies whole views into rows that are `stride` long and end in zeros, and fills their gaps.
    wj_status (*fill)(wj_node *node, const wj_gaps *gaps, const float *in, size_t rows, float *out,
                      uint32_t stride);
    wj_status (*multiply)(wj_node *node, const wj_row_filter *filter); // all the spectra by the response
    wj_status (*crop)(wj_node *node, const wj_row_filter *filter, float *out, size_t rows);
} wj_row_arithmetic;

struct wj_row_filter {
    const wj_row_arithmetic *arithmetic;
    uint32_t length, size, bins; // of a row: as it comes, padded, and transformed
    size_t frames, rows;         // the most in one run
    wj_fft *forward, *inverse;   // always of that many, so that a row's result does not depend on its company
    float *padded;               // local: [rows][size]
    wj_complex *spectra;         // local: [rows][bins]
    float *response;             // local: [bins]

    wj_ramp_window window; // that `response` holds
    double *ramp;          // host: the response without one
    float *windowed;       // host
};

// [create] For the node's input, at most `max_frames` at a time. A filtered row is exact up to `reach`
// pixels from its start, which is at least its length.
wj_status wj_row_filter_create(wj_node *node, const wj_row_arithmetic *arithmetic, size_t max_frames,
                               size_t reach, wj_row_filter *filter);
// [frame] Filters `padded` in place.
wj_status wj_row_filter_run(wj_node *node, wj_row_filter *filter, wj_ramp_window window);

extern const wj_row_arithmetic wj_rows_on_cpu, wj_rows_on_cuda;

#ifdef __cplusplus
}
#endif
