// The line that the loudspeakers make around the reference point, seen from above. It may be open.
#pragma once

#include "plugins/spatial/pan/speakers.h"

typedef struct wj_contour_point {
    wj_place place, facing; // with z at 0; the second has length 1
    double azimuth;         // from the reference, in radians
    double width_m;         // of the line that it stands for
    double taper;           // less than 1 near an open end
    uint32_t speaker;
    bool ends_left, ends_right; // it is near an open end, which lies at a higher azimuth or at a lower one
    uint32_t inward;            // then, the nearest point that is not tapered
} wj_contour_point;

typedef struct wj_contour {
    wj_contour_point *points; // by azimuth
    uint32_t count;
    wj_place reference;
    double spacing_m;             // the median
    double nearest_m, farthest_m; // from the reference
} wj_contour;

// [configure] `reference` is the value of a key with x and y, which need not be given.
wj_status wj_contour_trace(wj_node *node, const wj_speakers *speakers, const wj_value *reference,
                           wj_contour *self);
// The point whose azimuth is nearest to that of a place.
const wj_contour_point *wj_contour_find(const wj_contour *self, wj_place place);
// The last point that is not tapered, if a place lies past it as seen from the reference. Otherwise NULL.
const wj_contour_point *wj_contour_end_before(const wj_contour *self, wj_place place);
