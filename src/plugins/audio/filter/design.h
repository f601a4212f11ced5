// Designs windowed-sinc filters in float64, without allocating.
#pragma once

#include <warpjack/plugin.h>

#include <complex.h>

typedef struct wj_designer {
    size_t taps; // odd
    bool is_minimum_phase;
    size_t size; // of the largest transform
    double *window, *response;
    double complex *twiddles, *points;
} wj_designer;

// `fft_size` is the largest that `wj_design_spectrum` will be asked for.
wj_status wj_designer_init(wj_node *node, wj_designer *self, size_t taps, bool is_minimum_phase,
                           size_t fft_size);

// Makes a filter that passes or stops the band between two edges, given as fractions of the rate.
void wj_design(const wj_designer *self, double low, double high, bool stops);

// The fft_size / 2 + 1 bins of up to `count` of its taps from `first` on, scaled for the inverse transform.
void wj_design_spectrum(const wj_designer *self, size_t first, size_t count, size_t fft_size,
                        wj_complex *bins);
