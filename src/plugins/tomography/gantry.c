#include "plugins/tomography/gantry.h"

#include <math.h>
#include <stdlib.h>

// A file's own angles that span less were never filled in, or are radians under the name of degrees.
static const double least_span_deg = 20;

wj_status wj_gantry_read(wj_node *node, const wj_value *values, wj_gantry *gantry)
{
    const wj_value *to_axis = &values[WJ_GANTRY_SOURCE_DISTANCE];
    const wj_value *to_detector = &values[WJ_GANTRY_SOURCE_DETECTOR_DISTANCE];
    const double pixel = wj_number(&values[WJ_GANTRY_PIXEL]);
    *gantry = (wj_gantry){wj_count(&values[WJ_GANTRY_BEAM]), pixel, pixel, 0};
    if (gantry->beam == WJ_BEAM_PARALLEL && (to_axis->given || to_detector->given))
        return wj_refuse(node, to_axis->given ? to_axis : to_detector,
                         "a parallel beam has no source; say 'beam: fan' or 'beam: cone'");
    if (gantry->beam == WJ_BEAM_PARALLEL)
        return WJ_OK;
    if (!to_axis->given || !to_detector->given)
        return wj_refuse(node, &values[WJ_GANTRY_BEAM],
                         "this beam needs 'source_distance' and 'source_detector_distance'");
    if (wj_number(to_detector) < wj_number(to_axis))
        return wj_refuse(node, to_detector,
                         "source_detector_distance is less than source_distance; both are from the source");
    gantry->spread = 1 / wj_number(to_axis);
    gantry->column_pitch = pixel * wj_number(to_axis) / wj_number(to_detector);
    if (gantry->beam == WJ_BEAM_CONE)
        gantry->row_pitch = gantry->column_pitch;
    return WJ_OK;
}

static wj_status load_angles(wj_node *node, const wj_value *values, const wj_scan_notes *scan,
                             wj_angles *angles)
{
    const wj_value *file = &values[WJ_GANTRY_ANGLES], *views = &values[WJ_GANTRY_VIEWS];
    if (values[WJ_GANTRY_ARC_DEG].given || wj_is_on(&values[WJ_GANTRY_ENDPOINT]))
        return wj_refuse(node, file, "with 'angles', leave out 'arc_deg' and 'endpoint'");
    const size_t expected = views->given ? wj_count(views) : scan->views;
    WJ_TRY(wj_blame(node, file, wj_angles_load(file->text, WJ_MAX_VIEWS, expected, angles, node->error)));
    if (views->given && wj_count(views) != angles->count)
        return wj_refuse(node, views, "views is %u, but %s has %zu angles", wj_count(views), file->text,
                         angles->count);
    return WJ_OK;
}

typedef struct extent {
    double least, most;
    bool rises;
} extent;

static extent extent_of(const wj_angles *angles)
{
    extent found = {INFINITY, -INFINITY, true};
    for (const double *angle = angles->degrees; angle < angles->degrees + angles->count; angle++)
        found = (extent){fmin(found.least, *angle), fmax(found.most, *angle),
                         found.rises && *angle >= found.most};
    return found;
}

static wj_status load_scans_angles(wj_node *node, const wj_value *views, const wj_scan_notes *scan,
                                   wj_angles *angles)
{
    WJ_TRY(node->host->declare_input(node, scan->angles));
    WJ_TRY(wj_angles_load(scan->angles, WJ_MAX_VIEWS, 0, angles, node->error));
    const size_t count = views->given ? wj_count(views) : scan->views;
    if (count == 0)
        return wj_fail(node->error, WJ_BAD_INPUT, "give either 'views' or 'angles'");
    if (angles->count != count)
        return wj_refuse(node, views,
                         "there are %zu views, but %s has %zu angles; give 'angles' or 'arc_deg'", count,
                         scan->angles, angles->count);
    const extent turn = extent_of(angles);
    if (turn.most - turn.least < least_span_deg)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s spans only %.3g degrees; give 'arc_deg', or name it in 'angles' if it is right",
                       scan->angles, turn.most - turn.least);
    return WJ_OK;
}

static wj_status space_angles(wj_node *node, const wj_value *values, const wj_scan_notes *scan,
                              wj_angles *angles)
{
    const wj_value *views = &values[WJ_GANTRY_VIEWS], *arc = &values[WJ_GANTRY_ARC_DEG];
    const size_t count = views->given ? wj_count(views) : scan->views;
    if (count == 0)
        return wj_fail(node->error, WJ_BAD_INPUT, "give either 'views' or 'angles'");
    if (count > WJ_MAX_VIEWS)
        return wj_fail(node->error, WJ_BAD_INPUT, "the file has %zu views, and the limit is %d", count,
                       WJ_MAX_VIEWS);
    const double usual_deg = wj_count(&values[WJ_GANTRY_BEAM]) == WJ_BEAM_PARALLEL ? 180 : 360;
    const double arc_deg = arc->given ? wj_number(arc) : usual_deg;
    if (arc_deg == 0)
        return wj_refuse(node, arc, "arc_deg cannot be 0");
    *angles = (wj_angles){calloc(count, sizeof(double)), count};
    if (!angles->degrees)
        return wj_fail(node->error, WJ_NO_MEMORY, "not enough memory for the angles");
    const size_t steps = angles->count - wj_is_on(&values[WJ_GANTRY_ENDPOINT]);
    for (size_t i = 1; i < angles->count; i++)
        angles->degrees[i] = arc_deg * (double)i / (double)steps;
    return WJ_OK;
}

// After a file that is missing or stray, each view would get the angle of another.
static wj_status check_file_count(wj_node *node, const wj_value *values, const wj_scan_notes *scan,
                                  size_t count)
{
    const bool is_stated = values[WJ_GANTRY_VIEWS].given || values[WJ_GANTRY_ANGLES].given;
    if (scan->gap && !is_stated)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "the files' numbers %s; if none is missing or stray, give 'angles', or 'views: %zu' "
                       "for equal steps",
                       scan->gap, scan->views);
    if (scan->gap && scan->views % count != 0)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "the scan has %zu views, but the files hold %zu, and their numbers %s", count,
                       scan->views, scan->gap);
    return WJ_OK;
}

// Files that are named by their angles come in the order of those, which need not be that of the list.
static wj_status check_file_order(wj_node *node, const wj_value *list, const wj_scan_notes *scan,
                                  const wj_angles *angles)
{
    const extent turn = extent_of(angles);
    if (turn.rises || scan->first_number == scan->last_number || fabs(turn.least - scan->first_number) >= 1 ||
        fabs(turn.most - scan->last_number) >= 1)
        return WJ_OK;
    return wj_refuse(node, list,
                     "the files seem to be named by their angles, and are read from %g up to %g, but %s has "
                     "another order; sort it, or number the files from 0",
                     scan->first_number, scan->last_number, list->text);
}

wj_status wj_gantry_list_angles(wj_node *node, const wj_value *values, wj_angles *angles)
{
    *angles = (wj_angles){0};
    const wj_scan_notes scan = node->in_shape ? node->in_shape->scan : (wj_scan_notes){0};
    if (values[WJ_GANTRY_ANGLES].given)
        WJ_TRY(load_angles(node, values, &scan, angles));
    else if (scan.angles && !values[WJ_GANTRY_ARC_DEG].given && !wj_is_on(&values[WJ_GANTRY_ENDPOINT]))
        WJ_TRY(load_scans_angles(node, &values[WJ_GANTRY_VIEWS], &scan, angles));
    else
        WJ_TRY(space_angles(node, values, &scan, angles));
    WJ_TRY(check_file_count(node, values, &scan, angles->count));
    if (values[WJ_GANTRY_ANGLES].given)
        WJ_TRY(check_file_order(node, &values[WJ_GANTRY_ANGLES], &scan, angles));
    for (size_t i = 0; i < angles->count; i++)
        angles->degrees[i] += wj_number(&values[WJ_GANTRY_START_DEG]);
    return WJ_OK;
}
