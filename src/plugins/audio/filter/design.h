// Designs windowed-sinc filters in float64. The host's transforms will not do: they are float32, and may
// run on a device.
#pragma once

#include <warpjack/plugin.h>

#include <complex.h>
#include <fftw3.h>

// Plans between the designer's `points` and `bins`.
typedef struct wj_design_transform {
    size_t size;
    fftw_plan forward, inverse;
} wj_design_transform;

typedef struct wj_designer {
    size_t taps; // odd
    bool is_minimum_phase;
    double *window, *response, *points;
    double complex *bins;
    wj_design_transform partition, cepstrum;
} wj_designer;

// `fft_size` is that of `wj_design_spectrum`.
wj_status wj_designer_init(wj_node *node, wj_designer *self, size_t taps, bool is_minimum_phase,
                           size_t fft_size);
// Harmless on a zeroed one.
void wj_designer_close(wj_designer *self);

// Makes a filter that passes or stops the band between two edges, given as fractions of the rate.
void wj_design(const wj_designer *self, double low, double high, bool stops);

// The fft_size / 2 + 1 bins of up to `count` of its taps from `first` on, scaled for the inverse transform.
void wj_design_spectrum(const wj_designer *self, size_t first, size_t count, wj_complex *bins);
