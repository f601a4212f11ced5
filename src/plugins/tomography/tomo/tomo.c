// The keys of `tomo`: the beam, the angles and the volume.
#include "plugins/builtin.h"
#include "plugins/tomography/gantry.h"
#include "plugins/tomography/tomo/orbit.h"
#include "plugins/tomography/tomo/slabs.h"

#include <stdlib.h>

enum { MAX_SIDE = 1 << 15, MAX_PIXELS_PER_VOXEL = 256 };
enum { MOST_WIDTHS = 3 }; // of the field of view, that a volume spans without a warning

// Of the way from the axis to the source. Nearer to it, a tile's shadow would outgrow float32.
static const double max_reach = 0.95;

// clang-format off
enum {
    VOXEL = WJ_GANTRY_KEYS, UNIT, SIZE, WINDOW, FILTER, TRUNCATED, HISTORY_MB, MEMORY_MB, EMIT_EVERY, REPEAT,
    RESET, SAVE, TAKEN, VOLUMES, FILLED, FOUND_CENTER,
};
// clang-format on

static const char *const units[] = {"none", "m", "cm", "mm", "um", "nm", NULL};

enum { AUTO = -1 };
static const wj_scale_point center_words[] = {{"auto", AUTO}, {0}};

static const wj_param params[] = {
    WJ_GANTRY_PARAMS(WJ_OPTIONAL | WJ_LIVE, .min = AUTO, .points = center_words),
    [VOXEL] = {"voxel", WJ_NUMBER, WJ_OPTIONAL, NULL, WJ_SHORTEST, WJ_LONGEST,
               .help = "the volume's pitch; if left out, a pixel's at the axis, or 1 if size is given"},
    [UNIT] = {"unit", WJ_CHOICE, .choices = units, .help = "of all the lengths; it only labels the axes"},
    [SIZE] = {"size", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, MAX_SIDE, .length = 3,
              .help = "voxels along x, y and z; what the scan sees if left out"},
    [WINDOW] = {"window", WJ_CHOICE, WJ_LIVE, .choices = wj_ramp_window_names,
                .help = "rolls the ramp off toward the highest frequency"},
    [FILTER] = {"filter", WJ_SWITCH, .initial = 1,
                .help = "off for views that are already weighted and filtered"},
    [TRUNCATED] = {"truncated", WJ_SWITCH,
                   .help =
                       "accepts an object that reaches past the detector's edge, or a scan that lacks views"},
    [HISTORY_MB] = {"history_mb", WJ_NUMBER, 0, "MB", 0, 1e7, 2000,
                    .help = "the most memory for views that are kept to redraw from"},
    [MEMORY_MB] = {"memory_mb", WJ_NUMBER, WJ_OPTIONAL, "MB", 0, 1e7,
                   .help = "a larger volume is made in slabs; most of the GPU's memory if left out"},
    [EMIT_EVERY] = {"emit_every", WJ_INTEGER, WJ_OPTIONAL, "views", 1, INT32_MAX,
                    .help = "also emits the unfinished volume this often"},
    [REPEAT] = {"repeat", WJ_SWITCH, .help = "after the last view, starts a new volume from the first"},
    [RESET] = {"reset", WJ_MESSAGE,
               .help = "forgets the views so far, and takes a scan from the next one on"},
    [SAVE] = {"save", WJ_MESSAGE, .help = "emits the volume as it is now"},
    [TAKEN] = {"taken", WJ_INTEGER, WJ_READOUT, .help = "views in the current volume"},
    [VOLUMES] = {"volumes", WJ_INTEGER, WJ_READOUT, .help = "emitted so far"},
    [FILLED] = {"filled", WJ_INTEGER, WJ_READOUT,
                .help = "NaN or infinite pixels that were filled from their neighbours"},
    [FOUND_CENTER] = {"found_center", WJ_NUMBER, WJ_READOUT,
                      .help = "the column that 'center: auto' found last"},
    {0},
};

static bool finds_center(const wj_value *values)
{
    return values[WJ_GANTRY_CENTER].given && wj_number(&values[WJ_GANTRY_CENTER]) < 0;
}

// Until one has been found, it is the middle.
static double stated_center(const wj_value *values, size_t columns)
{
    return wj_gantry_center(finds_center(values) ? &(wj_value){0} : &values[WJ_GANTRY_CENTER], columns);
}

static double voxel_pitch(const wj_value *values, const wj_gantry *gantry)
{
    return values[VOXEL].given ? wj_number(&values[VOXEL]) : values[SIZE].given ? 1 : gantry->column_pitch;
}

// The width that the scan sees, in pixels.
static double field_of_view(const wj_tomo_setup *setup)
{
    const uint32_t columns = setup->geometry.measured;
    return columns + (setup->may_be_offset ? wj_tomo_margin(columns, setup->first_center) : 0);
}

static wj_status read_volume(wj_node *node, const wj_value *values, const wj_gantry *gantry,
                             wj_tomo_setup *setup)
{
    wj_tomo_geometry *g = &setup->geometry;
    const double voxel = voxel_pitch(values, gantry), pixel = gantry->column_pitch;
    const double width = fmax(round(field_of_view(setup) * pixel / voxel), 1);
    const double spanned[] = {width, width, floor((g->rows - 1) * gantry->row_pitch / voxel + 1e-6) + 1};
    const double *size = values[SIZE].given ? values[SIZE].numbers : spanned;
    g->pixels_per_voxel = voxel / pixel;
    g->depth_per_voxel = voxel * gantry->spread;
    if (g->pixels_per_voxel > MAX_PIXELS_PER_VOXEL || fmax(size[0], size[2]) > MAX_SIDE)
        return wj_refuse(node, &values[values[VOXEL].given ? VOXEL : WJ_GANTRY_PIXEL],
                         "a voxel is %.3g pixels wide at the axis; are 'voxel' and 'pixel' in one unit?",
                         g->pixels_per_voxel);
    if (0.5 * hypot(size[0] - 1, size[1] - 1) * g->depth_per_voxel > max_reach)
        return wj_refuse(node, &values[WJ_GANTRY_SOURCE_DISTANCE],
                         "the volume's corners, %g from the axis, reach the source",
                         0.5 * hypot(size[0], size[1]) * voxel);
    g->nx = (uint32_t)size[0];
    g->ny = (uint32_t)size[1];
    g->nz = (uint32_t)size[2];
    g->lines = g->beam == WJ_BEAM_CONE ? g->rows : (g->nz - 1) / WJ_FLAT_SLICES + 1;

    *node->out_shape = (wj_shape){.element = WJ_FLOAT32, .rank = 3, .max_batch = 1};
    for (int i = 0; i < 3; i++) {
        wj_axis *axis = &node->out_shape->axes[2 - i];
        *axis = (wj_axis){{"xyz"[i]}, "", 0.5 * (1 - size[i]) * voxel, voxel, (size_t)size[i]};
        if (wj_count(&values[UNIT]) > 0)
            snprintf(axis->unit, sizeof axis->unit, "%s", units[wj_count(&values[UNIT])]);
    }
    return WJ_OK;
}

static wj_status plan_slices(wj_node *node, double rows_per_slice, wj_tomo_setup *setup)
{
    const wj_tomo_geometry *g = &setup->geometry;
    setup->blends = wj_allocate(node, WJ_MEMORY_HOST, g->lines, WJ_FLAT_SLICES * sizeof *setup->blends);
    WJ_TRY(node->error->status);
    uint32_t missed = 0;
    for (uint32_t z = 0; z < g->nz; z++) {
        const double wanted = g->center_row + (z - 0.5 * (g->nz - 1)) * rows_per_slice;
        const double row = fmin(fmax(wanted, 0), g->rows - 1), fraction = row - floor(row);
        if (fabs(row - wanted) > WJ_TOMO_INSET)
            missed++;
        else
            setup->blends[z] =
                (wj_tomo_blend){(uint32_t)row, (uint32_t)ceil(row), (float)(1 - fraction), (float)fraction};
    }
    if (missed > 0)
        node->host->warn(node,
                         "%u of the %u slices lie past the detector's rows, and stay empty; "
                         "'voxel' is in the unit of 'pixel', and makes them %g rows apart",
                         missed, g->nz, rows_per_slice);
    return WJ_OK;
}

static wj_status read_orbit(wj_node *node, const wj_value *values, double pixel, wj_tomo_setup *setup)
{
    wj_angles angles;
    wj_status status = wj_gantry_list_angles(node, values, &angles);
    if (status == WJ_OK) {
        setup->view_count = angles.count;
        status = wj_orbit_plan(node, angles.degrees, pixel, setup);
    }
    free(angles.degrees);
    return status;
}

static void warn_of_blind_parts(wj_node *node, const wj_tomo_setup *setup, double pixel)
{
    const wj_tomo_geometry *g = &setup->geometry;
    const double voxel = g->pixels_per_voxel * pixel, side = fmax(g->nx, g->ny),
                 seen = field_of_view(setup) * pixel;
    const double center = setup->first_center, to_edge = fmin(center, g->measured - 1 - center);
    if (side * voxel > MOST_WIDTHS * seen)
        node->host->warn(node,
                         "the volume is %g wide (%g voxels of %g), but the scan sees only %g at the axis; "
                         "set 'voxel' to %g, in the unit of 'pixel', or leave out 'size'",
                         side * voxel, side, voxel, seen, seen / side);
    if (to_edge < 0)
        node->host->warn(node, "center is %g, but the last column is %u", center, g->measured - 1);
    else if (setup->filters && !setup->may_be_offset && to_edge < 0.25 * (g->measured - 1))
        node->host->warn(node,
                         "the axis is %g columns from the detector's edge; an object that reaches farther "
                         "needs a whole turn ('arc_deg: 360')",
                         to_edge);
}

// MATLAB's radon, for one, has the views on the last axis. A file may also have a view or two to spare.
static void warn_of_axis_order(wj_node *node, size_t views)
{
    const wj_shape *in = node->in_shape;
    const size_t frames = in->scan.views;
    const bool fits = frames % views == 0 || (frames + 2 >= views && frames <= views + 2);
    if (!fits && (in->axes[0].count == views || in->axes[in->rank - 1].count == views))
        node->host->warn(node,
                         "the scan has %zu views, but the file's first axis has %zu and another has %zu; "
                         "if those are the views, save it as [view][row][column]",
                         views, frames, views);
}

static wj_status plan_history(wj_node *node, const wj_value *values, wj_tomo_setup *setup)
{
    const wj_value *history = &values[HISTORY_MB];
    const double views = (double)setup->view_count, view_mb = (double)wj_shape_bytes(node->in_shape) / 1e6;
    const double room =
        finds_center(values) && !history->given
            ? views
            : fmax(floor(1e6 * wj_number(history) / (double)wj_shape_bytes(node->in_shape)), 1);
    if (finds_center(values) && room < views)
        return wj_refuse(node, history,
                         "'center: auto' draws the volume from all the views, which take %.0f MB",
                         ceil(views * view_mb));
    setup->redraws = history->given || views <= room;
    setup->views_per_kept = setup->redraws ? (size_t)ceil(views / room) : setup->view_count;
    return WJ_OK;
}

// A GPU also needs room for the history, the filter, the other nodes and perhaps a desktop.
static double memory_for_volume(const wj_node *node, const wj_value *values, const wj_tomo_setup *setup)
{
    if (values[MEMORY_MB].given)
        return 1e6 * wj_number(&values[MEMORY_MB]);
    const double history = ceil((double)setup->view_count / (double)setup->views_per_kept) *
                           (double)wj_shape_bytes(node->in_shape);
    return node->on_device ? 0.75 * (double)node->device_bytes - history : INFINITY;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const size_t columns = in->rank ? in->axes[in->rank - 1].count : 0,
                 rows = in->rank == 2 ? in->axes[0].count : 1;
    if (in->element != WJ_FLOAT32 || in->columns || in->rank > 2 || columns < 2 || columns > WJ_MAX_COLUMNS ||
        rows > WJ_MAX_ROWS)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "it takes real views [row][column] or [column], of 2 to %d columns and up to %d rows",
                       WJ_MAX_COLUMNS, WJ_MAX_ROWS);
    wj_gantry gantry;
    WJ_TRY(wj_gantry_read(node, values, &gantry));
    if (gantry.beam == WJ_BEAM_CONE && rows < 2)
        return wj_refuse(node, &values[WJ_GANTRY_BEAM],
                         "a cone needs views of two rows or more; for one, say 'beam: fan'");
    wj_tomo_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    *setup = (wj_tomo_setup){.geometry = {.beam = gantry.beam,
                                          .measured = (uint32_t)columns,
                                          .rows = (uint32_t)rows,
                                          .center_row = wj_gantry_center(&values[WJ_GANTRY_CENTER_ROW], rows),
                                          .tangent_per_pixel = gantry.column_pitch * gantry.spread},
                             .emit_every = values[EMIT_EVERY].given ? wj_count(&values[EMIT_EVERY]) : 0,
                             .filters = wj_is_on(&values[FILTER]),
                             .repeats = wj_is_on(&values[REPEAT]),
                             .first_center = stated_center(values, columns),
                             .spans_detector = finds_center(values) && !values[SIZE].given,
                             .reset_row = RESET,
                             .taken_row = TAKEN,
                             .volumes_row = VOLUMES,
                             .filled_row = FILLED,
                             .found_row = FOUND_CENTER};
    node->coefficient_bytes = sizeof(wj_tomo_tuning);

    WJ_TRY(read_orbit(node, values, gantry.column_pitch, setup));
    setup->accepts_missing_views = wj_is_on(&values[TRUNCATED]);
    setup->checks_edges = setup->filters && !wj_is_on(&values[TRUNCATED]);
    WJ_TRY(read_volume(node, values, &gantry, setup));
    warn_of_axis_order(node, setup->view_count);
    if (in->scan.views > 0 && in->scan.views < setup->view_count && !setup->accepts_missing_views)
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "the scan has %zu views, but its input has only %zu; give the 'views' and 'arc_deg', or the "
            "'angles', of those that are there, or 'truncated: true' to draw a part of the scan",
            setup->view_count, in->scan.views);
    if (in->scan.flats)
        node->host->warn(node, "the file has flats, so its views are counts and not line integrals; put an "
                               "'attenuation' before this node");
    warn_of_blind_parts(node, setup, gantry.column_pitch);
    WJ_TRY(plan_history(node, values, setup));
    wj_slabs_plan(node, setup, memory_for_volume(node, values, setup));
    return gantry.beam == WJ_BEAM_CONE
               ? WJ_OK
               : plan_slices(node, voxel_pitch(values, &gantry) / gantry.row_pitch, setup);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_tomo_setup *setup = node->setup;
    wj_tomo_tuning *tuning = coefficients;
    tuning->center = stated_center(values, setup->geometry.measured);
    tuning->finds_center = finds_center(values);
    tuning->window = wj_count(&values[WINDOW]);
}

const wj_plugin wj_tomo_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "tomo",
    .summary = "Reconstructs a volume from parallel, fan or cone-beam views by filtered backprojection",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &wj_tomo_cpu,
    .configure = configure,
    .derive = derive,
    .example = "views: {plugin: read, file: example.npy}\n"
               "volume:\n"
               "  plugin: tomo\n"
               "  beam: cone\n"
               "  views: 37\n"
               "  source_distance: 100\n"
               "  source_detector_distance: 150\n"
               "  voxel: 0.7\n"
               "  size: [33, 29, 7]",
};
