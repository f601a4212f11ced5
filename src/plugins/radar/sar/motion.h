// How far the antenna was from its track, judged by the phases of bright points from pulse to pulse.
//
// An antenna that is d from its place turns the echo of a point by -radians_per_m (u . d), where u is the
// direction from the point to the antenna. Points in several directions thus show several axes of d. What
// they do not show is left at 0.
#pragma once

#include "dsp/widen.h"
#include "plugins/radar/sar/survey.h"

typedef double wj_vector[3];

// All is host memory.
typedef struct wj_sightings {
    size_t pulses, count;
    const wj_sar_point *points;
    const wj_sar_pulse *track;
    const wj_complex *samples; // [count][pulses]
    double radians_per_m;      // in the middle of the band
    double slack_m;            // how far in range a scatterer may be from its point
    double complex *scratch;   // [2][pulses + 1]
} wj_sightings;

static inline double wj_dot(const wj_vector a, const wj_vector b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double wj_power_of(double complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

// u, for a point and a pulse.
void wj_sightings_look(const wj_sightings *seen, size_t point, size_t pulse, wj_vector direction);
// A point's samples after two running means of an odd `width`, which shut out the scatterers beside it. They
// last until the next call.
const double complex *wj_sightings_smooth(const wj_sightings *seen, size_t point, size_t width);
// Solves `matrix` x = `vector`, and leaves x there. It reads and overwrites the lower half of `matrix`, and
// gives false unless that is positive definite.
bool wj_solve_symmetric(double *matrix, double *vector, size_t size);

// Each of these sets `shifts`, [pulses], or gives false if it has found nothing.

// The smooth part, however large. It has no constant or linear part, which would only move the image.
typedef struct wj_sway_fit wj_sway_fit;
wj_sway_fit *wj_sway_create(wj_node *node);
bool wj_sway_estimate(wj_sway_fit *fit, const wj_sightings *seen, size_t width, wj_vector *shifts);

// What differs from pulse to pulse, once the points are nearly in focus.
typedef struct wj_jitter_sums {
    double information[3][3];
    wj_vector score;
} wj_jitter_sums;
bool wj_jitter_estimate(wj_jitter_sums *sums, const wj_sightings *seen, wj_vector *shifts);
