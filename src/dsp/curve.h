// Follows a drawn frequency response with bands in series. Those are of minimum phase, and add no latency.
#pragma once

#include "dsp/band.h"

enum { WJ_MAX_CURVE_BANDS = 256 };

// The curve is straight between points, in dB over log frequency, and level beyond the first and the last.
typedef struct wj_curve_point {
    double hz, gain_db;
} wj_curve_point;

typedef struct wj_curve_fit {
    double gain_db;                    // besides the bands
    wj_band bands[WJ_MAX_CURVE_BANDS]; // of one section each
    size_t count;
    double miss_db, miss_hz; // where it strays furthest from the curve
} wj_curve_fit;

// There is at least one point, and their frequencies are above 0 and never fall.
void wj_fit_curve(const wj_curve_point *points, size_t count, double rate_hz, wj_curve_fit *fit);
