// The keys that say how a scan is taken. `phantom` and `tomo` both start their tables with them, so that one
// undoes the other.
#pragma once

#include "formats/angles.h"
#include "plugins/tomography/tomo/geometry.h"

#define WJ_SHORTEST 1e-12
#define WJ_LONGEST 1e12

enum { WJ_MAX_VIEWS = 1 << 22, WJ_MAX_COLUMNS = 1 << 16, WJ_MAX_ROWS = 1 << 15 };

enum {
    WJ_GANTRY_BEAM,
    WJ_GANTRY_VIEWS,
    WJ_GANTRY_ARC_DEG,
    WJ_GANTRY_START_DEG,
    WJ_GANTRY_ENDPOINT,
    WJ_GANTRY_ANGLES,
    WJ_GANTRY_CENTER,
    WJ_GANTRY_CENTER_ROW,
    WJ_GANTRY_PIXEL,
    WJ_GANTRY_SOURCE_DISTANCE,
    WJ_GANTRY_SOURCE_DETECTOR_DISTANCE,
    WJ_GANTRY_KEYS
};

// The arguments go on the row of `center`, from its flags on.
// clang-format off
#define WJ_GANTRY_PARAMS(...) \
    {"beam", WJ_CHOICE, .choices = (const char *const[]){"parallel", "fan", "cone", NULL}, \
     .help = "the rays spread not at all, within each slice, or both ways"}, \
    {"views", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_VIEWS, .help = "in a scan, at equal steps; for tomo, a file's count if left out"}, \
    {"arc_deg", WJ_NUMBER, WJ_OPTIONAL, "deg", -3600, 3600, \
     .help = "that the views cover; if left out, 180 for a parallel beam and else 360"}, \
    {"start_deg", WJ_NUMBER, 0, "deg", -360, 360, 0, .help = "is added to every angle"}, \
    {"endpoint", WJ_SWITCH, .help = "the last view is at the arc's end, not a step before it"}, \
    {"angles", WJ_FILE_IN, .help = "in place of views: each one's degrees, as text, CSV or .npy", \
     .instead_of = "views arc_deg endpoint"}, \
    {"center", WJ_NUMBER, __VA_ARGS__, .max = WJ_MAX_COLUMNS, \
     .help = "the column that the axis falls on, from 0; the middle if left out"}, \
    {"center_row", WJ_NUMBER, WJ_OPTIONAL, NULL, -WJ_MAX_ROWS, WJ_MAX_ROWS, \
     .help = "the row that z = 0 falls on, from 0; the middle if left out"}, \
    {"pixel", WJ_NUMBER, 0, NULL, WJ_SHORTEST, 1e6, 1, .help = "the detector's pitch"}, \
    {"source_distance", WJ_NUMBER, WJ_OPTIONAL, NULL, WJ_SHORTEST, WJ_LONGEST, \
     .help = "of a fan or cone: from the source to the axis"}, \
    {"source_detector_distance", WJ_NUMBER, WJ_OPTIONAL, NULL, WJ_SHORTEST, WJ_LONGEST, \
     .help = "of a fan or cone: from the source to the detector"}
// clang-format on

typedef struct wj_gantry {
    wj_beam beam;
    double column_pitch, row_pitch; // from ray to ray, in the plane through the axis that faces the source
    double spread;                  // 1 / source_distance; 0 for a parallel beam
} wj_gantry;

wj_status wj_gantry_read(wj_node *node, const wj_value *values, wj_gantry *gantry);

// The caller frees the list, even after a failure.
wj_status wj_gantry_list_angles(wj_node *node, const wj_value *values, wj_angles *angles);

// The value of `center` or `center_row`, on a side of so many pixels.
static inline double wj_gantry_center(const wj_value *value, size_t pixels)
{
    return value->given ? wj_number(value) : 0.5 * (double)(pixels - 1);
}
