// Finds the column that the axis falls on. A ray and its opposite have the same line integral, and lie on
// either side of that column. So the views are compared with the mirror images of their opposites.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

// Some lines of each view. All is host memory.
typedef struct wj_sinogram {
    size_t views, lines, columns;
    double *angles; // rising from 0, in radians. In a whole turn, the last view is the first one again.
    float *values;  // [views][lines][columns]
    bool is_whole_turn;
    double tangent_per_pixel; // 0 for a parallel beam
} wj_sinogram;

// Views at either end of half a turn, which are all that such a sinogram needs.
enum { WJ_SEAM_VIEWS = 16 };

// Whether parallel views have hardly any opposites, so that the ends of the scan must be joined instead.
static inline bool wj_sinogram_has_seam(const wj_sinogram *self)
{
    const double span = self->angles[self->views - 1];
    return self->tangent_per_pixel == 0 && !self->is_whole_turn &&
           span < M_PI + 3 * span / (double)self->views;
}

// `center` is NaN if no column gives a match. The values are overwritten.
wj_status wj_mirror_find(const wj_sinogram *sinogram, bool has_seam, double *center, wj_error *error);
