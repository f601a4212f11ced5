// Whether the object reaches past the nearer edge of an off-centre detector, in less than a whole turn. Rays
// through it were then never measured, and the filter would make a dense rim of the cut. Also
// whether it covers both edges, or reaches past a volume that spans only the detector's width.
#pragma once

#include <warpjack/plugin.h>

// What a sample of a volume's views has shown. Zeros mean that there were none yet.
typedef struct wj_overhang {
    uint64_t views, samples;
    bool is_off_centre;
    double peak, nearer;             // the greatest value anywhere, and at the nearer edge
    double farther, farther_squares; // sums over the samples
    double beyond;                   // the greatest value over half the detector's width from the axis
} wj_overhang;

// [frame] Takes `count` views in local memory. `rows` is host memory for two rows.
wj_status wj_overhang_add(wj_node *node, wj_overhang *self, const float *views, size_t count, double center,
                          float *rows);
bool wj_overhang_is_found(const wj_overhang *self);
bool wj_overhang_is_region(const wj_overhang *self);
bool wj_overhang_is_beyond_width(const wj_overhang *self);
