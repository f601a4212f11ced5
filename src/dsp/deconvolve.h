// From the recording of a sweep to an impulse response, by regularised division.
//
// A plain division leaves a response that rings before its first tap, at the edges of the band, and cutting
// that off would spoil the band too. So the division is solved as least squares, over the taps that are kept.
// Harmonics of an exponential sweep come before the first tap, and are left out.
#pragma once

#include "dsp/sweep.h"

typedef struct wj_deconvolver wj_deconvolver;

// A recording: noise alone, then the sweep, then as long as the response.
typedef struct wj_sweep_timing {
    double rate_hz;
    size_t quiet, sweep, taps; // in frames
} wj_sweep_timing;

static inline size_t wj_sweep_recording_frames(wj_sweep_timing timing)
{
    return timing.quiet + timing.sweep + timing.taps;
}

// Energies are those within the band.
typedef struct wj_response_quality {
    double energy;       // with the noise
    double noise_energy; // that the quiet stretch predicts, or more if the sweep was disturbed
    double end_energy;   // of the last tenth of the taps
    size_t arrival;      // the envelope's first peak that comes within 10 dB of the highest
} wj_response_quality;

// NULL if there is no memory.
wj_deconvolver *wj_deconvolver_new(const wj_sweep *sweep, wj_sweep_timing timing);
wj_response_quality wj_deconvolve(wj_deconvolver *self, const float *recording, float *response);
void wj_deconvolver_free(wj_deconvolver *self);
