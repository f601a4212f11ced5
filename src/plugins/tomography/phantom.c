#include "plugins/tomography/phantom.h"

#include "plugins/builtin.h"
#include "plugins/tomography/gantry.h"

#include <stdlib.h>

enum { COLUMNS = WJ_GANTRY_KEYS, ROWS, ELLIPSOIDS, FLAT, DARK, NOISE, SEED };
enum { AT, RADIUS, RADII, ANGLE_DEG, DENSITY };
enum { MAX_ELLIPSOIDS = 256 };

static const wj_param ellipsoid_fields[] = {
    [AT] = {"at", WJ_NUMBER, 0, NULL, -1e9, 1e9, 0, .length = 3, .help = "x, y, z of its centre"},
    [RADIUS] = {"radius", WJ_NUMBER, WJ_OPTIONAL, NULL, 1e-9, 1e9, .help = "of a sphere",
                .instead_of = "radii"},
    [RADII] = {"radii", WJ_NUMBER, WJ_OPTIONAL, NULL, 1e-9, 1e9, .length = 3,
               .help = "along x, y and z, before it is turned", .instead_of = "radius"},
    [ANGLE_DEG] = {"angle_deg", WJ_NUMBER, 0, "deg", -360, 360, 0, .help = "turns it from +x toward +y"},
    [DENSITY] = {"density", WJ_NUMBER, 0, NULL, -1e9, 1e9, 1,
                 .help = "attenuation per unit length; it adds up where bodies overlap"},
    {0},
};

static const wj_param params[] = {
    WJ_GANTRY_PARAMS(WJ_OPTIONAL),
    [COLUMNS] = {"columns", WJ_INTEGER, 0, NULL, 1, WJ_MAX_COLUMNS, 256, .help = "of the detector"},
    [ROWS] = {"rows", WJ_INTEGER, 0, NULL, 1, WJ_MAX_ROWS, 1,
              .help = "of the detector; with one, a view is [column]"},
    [ELLIPSOIDS] = {"ellipsoids", WJ_RECORD, WJ_LIST, .fields = ellipsoid_fields,
                    .help = "the object; by default a lopsided one that fits the detector's width"},
    [FLAT] = {"flat", WJ_NUMBER, WJ_OPTIONAL, NULL, 0, 1e12,
              .help = "gives counts, so many with nothing in the beam, instead of line integrals"},
    [DARK] = {"dark", WJ_NUMBER, 0, NULL, 0, 1e12, 0, .help = "counts with the beam off"},
    [NOISE] = {"noise", WJ_SWITCH, .help = "adds photon noise to the counts"},
    [SEED] = {"seed", WJ_INTEGER, 0, NULL, 0, UINT32_MAX, 1, .help = "of the noise"},
    {0},
};

typedef struct body {
    double at[3], radii[3], angle_deg, density;
} body;

// In radii of the field of view. Any mirroring or swap of axes shows, and all cross z = 0 for a single row.
static const body default_bodies[] = {
    {{0.04, -0.03, 0.02}, {0.85, 0.7, 0.6}, 20, 1},
    {{0.4, 0.2, 0.08}, {0.18, 0.18, 0.18}, 0, 1},
    {{-0.35, 0.12, -0.06}, {0.12, 0.28, 0.2}, -25, -0.5},
    {{0.1, -0.42, 0.03}, {0.08, 0.08, 0.08}, 0, 2},
};

static wj_turn turn_of(double degrees)
{
    return (wj_turn){(float)cos(degrees * M_PI / 180), (float)sin(degrees * M_PI / 180)};
}

// With lengths in `unit`s.
static wj_ellipsoid ellipsoid_of(body b, double unit)
{
    return (wj_ellipsoid){
        {(float)(b.at[0] * unit), (float)(b.at[1] * unit), (float)(b.at[2] * unit)},
        {(float)(1 / b.radii[0] / unit), (float)(1 / b.radii[1] / unit), (float)(1 / b.radii[2] / unit)},
        turn_of(b.angle_deg),
        (float)(b.density / unit)};
}

static wj_status read_ellipsoid(wj_node *node, const wj_value *item, const wj_phantom_scene *scene,
                                wj_ellipsoid *result)
{
    const wj_value *fields = item->fields;
    if (fields[RADIUS].given == fields[RADII].given)
        return wj_refuse(node, item, "an ellipsoid needs either radius or radii");
    body b = {.angle_deg = wj_number(&fields[ANGLE_DEG]), .density = wj_number(&fields[DENSITY])};
    for (size_t i = 0; i < 3; i++) {
        b.at[i] = fields[AT].numbers[i];
        b.radii[i] = fields[RADII].given ? fields[RADII].numbers[i] : wj_number(&fields[RADIUS]);
    }
    if ((hypot(b.at[0], b.at[1]) + fmax(b.radii[0], b.radii[1])) * scene->spread_u >= 1)
        return wj_refuse(node, item, "this ellipsoid may reach the source, which circles at %g",
                         1 / scene->spread_u);
    *result = ellipsoid_of(b, 1);
    return WJ_OK;
}

static wj_status place_ellipsoids(wj_node *node, const wj_value *list, wj_phantom *self)
{
    wj_phantom_scene *scene = &self->scene;
    scene->ellipsoid_count = list->given ? list->count : sizeof default_bodies / sizeof *default_bodies;
    if (scene->ellipsoid_count < 1 || scene->ellipsoid_count > MAX_ELLIPSOIDS)
        return wj_refuse(node, list, "ellipsoids takes 1 to %d items, not %zu", MAX_ELLIPSOIDS, list->count);
    self->ellipsoids = wj_allocate(node, WJ_MEMORY_HOST, scene->ellipsoid_count, sizeof *self->ellipsoids);
    WJ_TRY(node->error->status);
    const double half_width = 0.5 * (double)scene->columns * scene->pitch_u;
    const double field_radius = half_width / hypot(1, half_width * scene->spread_u);
    for (size_t i = 0; i < scene->ellipsoid_count; i++) {
        if (list->given)
            WJ_TRY(read_ellipsoid(node, &list->items[i], scene, &self->ellipsoids[i]));
        else
            self->ellipsoids[i] = ellipsoid_of(default_bodies[i], field_radius);
    }
    return WJ_OK;
}

static wj_status place_views(wj_node *node, const wj_value *values, wj_phantom *self)
{
    wj_angles angles;
    if (wj_gantry_list_angles(node, values, &angles) == WJ_OK) {
        self->view_count = angles.count;
        self->views = wj_allocate(node, WJ_MEMORY_HOST, angles.count, sizeof *self->views);
    }
    for (size_t i = 0; self->views && i < angles.count; i++)
        self->views[i] = turn_of(angles.degrees[i]);
    free(angles.degrees);
    return node->error->status;
}

static wj_status aim_rays(wj_node *node, const wj_value *values, wj_phantom_scene *scene)
{
    wj_gantry gantry;
    WJ_TRY(wj_gantry_read(node, values, &gantry));
    scene->center = (float)wj_gantry_center(&values[WJ_GANTRY_CENTER], scene->columns);
    scene->center_row = (float)wj_gantry_center(&values[WJ_GANTRY_CENTER_ROW], scene->rows);
    scene->pitch_u = (float)gantry.column_pitch;
    scene->pitch_v = (float)gantry.row_pitch;
    scene->spread_u = (float)gantry.spread;
    scene->spread_v = gantry.beam == WJ_BEAM_CONE ? scene->spread_u : 0;
    return WJ_OK;
}

static void describe_views(wj_shape *shape, const wj_phantom_scene *scene, double pixel)
{
    if (scene->rows > 1)
        shape->axes[shape->rank++] = (wj_axis){"row", "", -scene->center_row * pixel, pixel, scene->rows};
    shape->axes[shape->rank++] = (wj_axis){"column", "", -scene->center * pixel, pixel, scene->columns};
    shape->max_batch = wj_shape_batch(shape);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_phantom *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    wj_phantom_scene *scene = &self->scene;
    *scene = (wj_phantom_scene){.columns = wj_count(&values[COLUMNS]),
                                .rows = wj_count(&values[ROWS]),
                                .flat = (float)wj_number(&values[FLAT]),
                                .dark = (float)wj_number(&values[DARK]),
                                .gives_counts = values[FLAT].given,
                                .has_noise = wj_is_on(&values[NOISE]),
                                .seed = wj_count(&values[SEED])};
    if (!scene->gives_counts && (scene->has_noise || scene->dark > 0))
        return wj_refuse(node, &values[scene->has_noise ? NOISE : DARK],
                         "noise and dark apply to counts; set flat too");
    if (scene->gives_counts && scene->flat <= scene->dark)
        return wj_refuse(node, &values[FLAT], "flat (%g) must be above dark (%g)", scene->flat, scene->dark);
    WJ_TRY(aim_rays(node, values, scene));
    WJ_TRY(place_ellipsoids(node, &values[ELLIPSOIDS], self));
    describe_views(node->out_shape, scene, wj_number(&values[WJ_GANTRY_PIXEL]));
    node->can_start_again = true;
    return place_views(node, values, self);
}

static wj_status project(wj_node *node, size_t first, size_t count)
{
    const wj_phantom_scene scene = ((const wj_phantom *)node->setup)->scene;
    for (size_t i = 0; i < count; i++)
        scene.out[i] = wj_scan_value(&scene, first + i);
    return WJ_OK;
}

static wj_status produce(wj_node *node)
{
    return wj_phantom_produce(node, project);
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "phantom", .create = wj_phantom_create, .produce = produce};

const wj_plugin wj_phantom_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "phantom",
    .summary = "Gives exact projections of spheres and ellipsoids",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "scan: {plugin: phantom, beam: cone, views: 5, columns: 33, rows: 7, source_distance: 100, "
               "source_detector_distance: 150, flat: 1000}",
};
