// The bands of an equaliser, and the sections that they are made of.
#pragma once

#include "dsp/section.h"

#define WJ_BUTTERWORTH_Q 0.70710678118654752
#define WJ_MAX_BAND_ORDER 16

typedef enum wj_band_type {
    WJ_PEAK,
    WJ_LOWSHELF,
    WJ_HIGHSHELF,
    WJ_LOWPASS,
    WJ_HIGHPASS,
    WJ_BANDPASS,
    WJ_NOTCH,
    WJ_ALLPASS,
    WJ_LR_LOWPASS,
    WJ_LR_HIGHPASS,
    WJ_BIQUAD,
    WJ_LINKWITZ,
} wj_band_type;

typedef struct wj_band {
    wj_band_type type;
    uint32_t order; // any for a lowpass or highpass, even for Linkwitz-Riley, and else 1 or 2
    double hz, gain_db, q;
    double to_hz, to_q; // of a Linkwitz transform
    double b[3], a[3];  // of a biquad
    double own_rate_hz; // that those are for
} wj_band;

static inline bool wj_band_has_gain(wj_band_type type)
{
    return type == WJ_PEAK || type == WJ_LOWSHELF || type == WJ_HIGHSHELF;
}

static inline bool wj_band_is_linkwitz_riley(wj_band_type type)
{
    return type == WJ_LR_LOWPASS || type == WJ_LR_HIGHPASS;
}

static inline uint32_t wj_band_sections(wj_band band)
{
    return (band.order + 1) / 2;
}

// Whether the poles of a biquad with this denominator lie inside the unit circle.
bool wj_biquad_is_stable(const double a[3]);
// Writes `wj_band_sections` sections. A frequency at or past half the rate is held just below it.
void wj_band_design(wj_band band, double rate_hz, wj_section *sections);
