// What autofocus reads from an image and from its pulses, for both halves of `sar`.
#pragma once

#include "dsp/phasor.h"
#include "plugins/radar/sar/maths.h"

enum { WJ_SAR_MOST_POINTS = 48 };

// All that is known of a pulse besides its profile.
typedef struct wj_sar_echo {
    wj_sar_pulse pulse;
    double range_start_m, bins_per_m;
    double time_s;
} wj_sar_echo;

// Of a square of pixels.
typedef struct wj_sar_patch {
    double sharpness; // the sum of the squared powers
    double peak;      // the greatest power
    uint32_t x, y;    // of that pixel
} wj_sar_patch;

// The pointers are to local memory.
typedef struct wj_sar_survey {
    const wj_complex *image;
    uint32_t width, height;
    uint32_t side, across, down; // of the patches
    wj_sar_patch *patches;
} wj_sar_survey;

typedef struct wj_sar_point {
    double x, y, z;
} wj_sar_point;

// The same.
typedef struct wj_sar_sampling {
    const wj_complex *profiles; // a ring of `slots`, with the oldest at `first`
    const wj_sar_echo *echoes;  // the same
    size_t slots, first, pulses;
    uint32_t bins, count;
    double turns_per_m;
    wj_sar_point points[WJ_SAR_MOST_POINTS];
    wj_complex *samples; // [count][pulses]
} wj_sar_sampling;

WJ_INLINE void wj_sar_survey_patch(const wj_sar_survey *survey, size_t at)
{
    const uint32_t left = (uint32_t)(at % survey->across) * survey->side,
                   top = (uint32_t)(at / survey->across) * survey->side;
    wj_sar_patch patch = {0, 0, left, top};
    for (uint32_t y = top; y < top + survey->side && y < survey->height; y++)
        for (uint32_t x = left; x < left + survey->side && x < survey->width; x++) {
            const wj_complex pixel = survey->image[(size_t)y * survey->width + x];
            const double power = (double)pixel.re * pixel.re + (double)pixel.im * pixel.im;
            patch.sharpness += power * power;
            if (power > patch.peak)
                patch.peak = power, patch.x = x, patch.y = y;
        }
    survey->patches[at] = patch;
}

// What one pulse adds to the image at one point.
WJ_INLINE void wj_sar_take_sample(const wj_sar_sampling *job, size_t at)
{
    const size_t slot = (job->first + at % job->pulses) % job->slots;
    const wj_sar_echo *echo = &job->echoes[slot];
    const wj_sar_point point = job->points[at / job->pulses];
    const double x = point.x - echo->pulse.x, y = point.y - echo->pulse.y, z = point.z - echo->pulse.z;
    const double distance = sqrt(x * x + y * y + z * z) - echo->pulse.reference_m;
    const double position = (distance - echo->range_start_m) * echo->bins_per_m;
    wj_complex sample = {0, 0};
    if (position >= 0 && position < job->bins - 1) {
        const wj_sar_bin bin =
            wj_sar_make_bin(job->profiles + slot * job->bins, (uint32_t)position, job->bins);
        const float along = (float)(position - floor(position));
        const float re = bin.value.re + along * bin.slope.re, im = bin.value.im + along * bin.slope.im;
        const wj_complex turn = wj_phasor(wj_phase_of(distance * job->turns_per_m));
        sample.re = re * turn.re - im * turn.im;
        sample.im = re * turn.im + im * turn.re;
    }
    job->samples[at] = sample;
}
