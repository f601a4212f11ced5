// The echoes in the profiles of recent triangles, and how each has moved from one triangle to the next.
#pragma once

#include "dsp/window.h"

#include <warpjack/plugin.h>

// A peak is followed over up to WJ_PEAK_REACH triangles to either side of its own.
enum { WJ_MOST_PEAKS = 96, WJ_PEAK_REACH = 32, WJ_KEPT_TRIANGLES = 2 * WJ_PEAK_REACH + 1, WJ_NO_PEAK = -1 };

// The two peaks of one target differ by no more than this, as do those of successive triangles.
#define WJ_PEAK_MISMATCH_DB 6

typedef struct wj_peak {
    double range_m, level_db;
    double error_m;    // what noise and its neighbours may have moved it by, RMS
    int before, after; // the same echo in the triangles beside this one
} wj_peak;

typedef struct wj_ramp_peaks {
    double time_s;
    double lag_s;  // a peak's shift for each m/s
    double cell_m; // the resolution
    int count;
    wj_peak peaks[WJ_MOST_PEAKS]; // the strongest first
} wj_ramp_peaks;

// The ramps of one direction. That of triangle n is at n % WJ_KEPT_TRIANGLES.
typedef struct wj_trails {
    wj_ramp_peaks ramps[WJ_KEPT_TRIANGLES];
    uint64_t count;
} wj_trails;

// A peak's speed along its trail. It is coarse, but needs no pairing.
typedef struct wj_drift {
    double speed_mps, error_mps; // the error is infinite for a peak that was seen only once
    int seen;                    // in so many triangles
    bool goes_on;                // into the newest triangle
} wj_drift;

// Lists the peaks that are neither noise nor sidelobes, in a `ramp` that has its `cell_m`. `scratch` has room
// for the axis.
void wj_peaks_find(wj_ramp_peaks *ramp, const wj_complex *profile, const wj_axis *axis, wj_window window,
                   double *scratch);
void wj_trails_add(wj_trails *self, const wj_ramp_peaks *ramp, double max_speed_mps);
// The triangle must be within reach of the newest.
wj_drift wj_trails_drift(const wj_trails *self, uint64_t triangle, int peak);
