// The frequencies at which responses are found. All are bins of one transform. Taps that are folded into its
// length have the same values there, so a filter of any length takes one transform, and is exact.
#pragma once

#include "base/arena.h"

#include <warpjack/status.h>

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

// A response at each frequency of a grid. A `moment` is the transform of n h[n], and the real part of
// moment / value is the group delay in frames.
typedef struct wj_spectrum {
    double complex *values;
    double complex *moments; // NULL unless the grid `has_moments`
} wj_spectrum;

// Which bins to take: from `first` up to half the rate, each `ratio` of itself after the last, but at least
// one and at most `longest_step`.
typedef struct wj_spacing {
    size_t size; // of the transform
    size_t first, longest_step;
    double ratio;
} wj_spacing;

typedef struct wj_grid {
    double rate_hz;
    size_t size, count;
    bool has_moments;
    size_t *bins;
    double complex *turns; // exp(j omega)
    wj_spectrum term;      // room for one response
    double *folded;        // [size]
    double complex *transformed;
    struct fftw_plan_s *plan; // made when it is first needed
} wj_grid;

// Taps whose first lies at frame `start`, which may be negative.
typedef struct wj_taps {
    const float *taps;
    size_t count;
    int64_t start;
    double gain;
} wj_taps;

// The size at which bins are 0.25 Hz apart, or a power of two times that at unusual rates.
size_t wj_grid_finest_size(double rate_hz);
size_t wj_spacing_count(wj_spacing spacing);

// Its memory is the arena's. Whatever the result, the caller closes it.
wj_status wj_grid_open(wj_grid *grid, wj_arena *arena, double rate_hz, wj_spacing spacing, bool has_moments,
                       wj_error *error);
void wj_grid_close(wj_grid *grid);

// These set `term`.
void wj_grid_set_flat(wj_grid *grid, double gain);
wj_status wj_grid_set_taps(wj_grid *grid, wj_taps taps, wj_error *error);

static inline double wj_grid_hz(const wj_grid *grid, size_t i)
{
    return (double)grid->bins[i] * grid->rate_hz / (double)grid->size;
}
