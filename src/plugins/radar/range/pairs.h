// Which peak of a triangle's way up belongs with which of its way down.
//
// One triangle cannot tell that of peaks of like strength. But each pairing implies a speed, and only the
// true one agrees with where its peaks are in the triangles around it. That no other pairing is left proves
// nothing: the true partner may have merged with another echo, or been cancelled by it.
#pragma once

#include "plugins/radar/range/peaks.h"

enum { WJ_UP, WJ_DOWN };

typedef struct wj_triangle {
    const wj_trails *trails; // for each way
    uint64_t number;         // within reach of the newest
    bool is_end;             // no more triangles will come
    double max_speed_mps;
    double mirror_m; // where real frames fold, or NaN

    // The survey fills in the rest.
    const wj_ramp_peaks *ramps[2];
    wj_drift drifts[2][WJ_MOST_PEAKS];
    double between_s, spread_s; // the second is how far the peaks part for each m/s
    double cell_mps;            // the speed that parts them by a cell
} wj_triangle;

// One way to take two peaks for a target.
typedef struct wj_reading {
    int peaks[2];
    double at_m[2], drifts_mps[2]; // of those, unfolded
    double range_m, speed_mps;
} wj_reading;

typedef enum wj_verdict { WJ_NO_PARTNER, WJ_IN_DOUBT, WJ_PAIRED } wj_verdict;

void wj_triangle_survey(wj_triangle *self);
// Seeks the partner of a peak of the way up.
wj_verdict wj_triangle_pair(const wj_triangle *self, int peak, wj_reading *sure);
