#include "plugins/spatial/pan/vbap.h"

#include "plugins/spatial/pan/hull.h"

#include <string.h>

// No more imaginary loudspeakers fit on the sphere, since they keep their distance.
enum { MAX_IMAGINARY = 16 };
static const double gap_deg = 81;    // the radius of an empty cap that gets an imaginary loudspeaker
static const double apart_deg = 65;  // from another imaginary one
static const double rim_deg = 20;    // how much farther than the nearest a loudspeaker still gets its sound
static const double same_deg = 0.05; // two directions that are nearer are one
static const double rim_priority =
    3; // a source stays on a gap's rim until the imaginary gain is so much more

typedef struct wj_triangle {
    uint32_t corners[3];
    wj_place rows[3]; // the inverse of the corners' matrix
} wj_triangle;

// The real loudspeakers, and then the imaginary ones.
typedef struct layout {
    wj_place *directions;
    uint32_t real, count;
} layout;

static double degrees_between(wj_place a, wj_place b)
{
    return atan2(wj_length(wj_place_cross(a, b)), wj_place_dot(a, b)) * 180 / M_PI;
}

static double degrees_to_nearest(const wj_place *directions, size_t count, wj_place direction)
{
    double least = 180;
    for (size_t i = 0; i < count; i++)
        least = fmin(least, degrees_between(directions[i], direction));
    return least;
}

static wj_status find_directions(wj_node *node, const wj_speakers *speakers, layout *all, double *radius_m)
{
    const wj_value *file = speakers->file;
    for (uint32_t s = 0; s < speakers->count; s++) {
        const double distance_m = wj_length(speakers->places[s]);
        if (distance_m < 1e-3)
            return wj_refuse(node, file, "%s: loudspeaker %u is at the origin, which is the listener's place",
                             file->text, s + 1);
        all->directions[s] = wj_place_scale(speakers->places[s], 1 / distance_m);
        *radius_m += distance_m / speakers->count;
        for (uint32_t other = 0; other < s; other++)
            if (wj_distance(all->directions[s], all->directions[other]) < same_deg * M_PI / 180)
                return wj_refuse(node, file,
                                 "%s: loudspeakers %u and %u lie in one direction from the origin",
                                 file->text, other + 1, s + 1);
    }
    return WJ_OK;
}

static void fill_gap(layout *self, wj_place toward)
{
    if (wj_length(toward) > 1e-6 && self->count < self->real + MAX_IMAGINARY &&
        degrees_to_nearest(self->directions, self->real, toward) >= gap_deg &&
        degrees_to_nearest(self->directions + self->real, self->count - self->real, toward) >= apart_deg)
        self->directions[self->count++] = wj_place_scale(toward, 1 / wj_length(toward));
}

static void fill_both_sides(layout *self, wj_place axis)
{
    fill_gap(self, axis);
    fill_gap(self, wj_place_scale(axis, -1));
}

// Above, below, behind an arc, and on both sides of a ring. These keep a layout's symmetry, and give a flat
// one the depth that a hull needs.
static void fill_plain_gaps(layout *self)
{
    const wj_place first = self->directions[0];
    wj_place back = {0}, axis = {0};
    for (uint32_t s = 0; s < self->real; s++) {
        const wj_place normal = wj_place_cross(first, self->directions[s]);
        back = wj_place_less(back, self->directions[s]);
        axis = wj_length(normal) > wj_length(axis) ? normal : axis;
    }
    fill_both_sides(self, (wj_place){0, 0, 1});
    fill_gap(self, back);
    if (wj_length(axis) <= 1e-6) { // all are on one line
        const wj_place side =
            wj_place_cross(first, fabs(first.z) < 0.9 ? (wj_place){0, 0, 1} : (wj_place){1});
        fill_both_sides(self, side);
        axis = wj_place_cross(first, side);
    }
    fill_both_sides(self, axis);
}

static bool close_hull(layout *self, wj_hull *hull)
{
    bool is_sound = wj_hull_build(hull, self->directions, self->count);
    while (is_sound && self->count < self->real + MAX_IMAGINARY) {
        const wj_face *widest = hull->faces;
        for (const wj_face *face = hull->faces; face < hull->faces + hull->face_count; face++)
            widest = face->height < widest->height ? face : widest;
        if (widest->height > cos(gap_deg * M_PI / 180))
            return true;
        self->directions[self->count] = widest->normal;
        is_sound = wj_hull_add(hull, self->directions[self->count++]);
    }
    return false;
}

static wj_triangle make_triangle(const layout *all, const uint32_t corners[3])
{
    const wj_place a = all->directions[corners[0]], b = all->directions[corners[1]],
                   c = all->directions[corners[2]];
    const double scale = 1 / wj_place_dot(a, wj_place_cross(b, c));
    return (wj_triangle){{corners[0], corners[1], corners[2]},
                         {wj_place_scale(wj_place_cross(b, c), scale),
                          wj_place_scale(wj_place_cross(c, a), scale),
                          wj_place_scale(wj_place_cross(a, b), scale)}};
}

static void share_out(const layout *all, wj_place imaginary, float *shares)
{
    const double nearest = degrees_to_nearest(all->directions, all->real, imaginary);
    double power = 0;
    for (uint32_t s = 0; s < all->real; s++) {
        shares[s] = (float)fmax(0, 1 - (degrees_between(all->directions[s], imaginary) - nearest) / rim_deg);
        power += shares[s] * shares[s];
    }
    for (uint32_t s = 0; s < all->real; s++)
        shares[s] = (float)(shares[s] / sqrt(power));
}

wj_status wj_vbap_configure(wj_node *node, const wj_speakers *speakers, wj_vbap *self)
{
    const size_t most = speakers->count + MAX_IMAGINARY;
    layout all = {wj_allocate(node, WJ_MEMORY_HOST, most, sizeof(wj_place)), speakers->count,
                  speakers->count};
    wj_hull hull = {wj_allocate(node, WJ_MEMORY_HOST, most, sizeof(wj_place)),
                    wj_allocate(node, WJ_MEMORY_HOST, 2 * most, sizeof(wj_face)),
                    wj_allocate(node, WJ_MEMORY_HOST, most, sizeof(uint32_t))};
    float *shares = wj_allocate(node, WJ_MEMORY_HOST, MAX_IMAGINARY, all.real * sizeof *shares);
    self->triangles = wj_allocate(node, WJ_MEMORY_HOST, 2 * most, sizeof *self->triangles);
    WJ_TRY(node->error->status);
    WJ_TRY(find_directions(node, speakers, &all, &self->radius_m));
    fill_plain_gaps(&all);
    if (!close_hull(&all, &hull))
        return wj_refuse(node, speakers->file, "%s: these directions could not be cut into triangles",
                         speakers->file->text);
    for (; self->triangle_count < hull.face_count; self->triangle_count++)
        self->triangles[self->triangle_count] = make_triangle(&all, hull.faces[self->triangle_count].corners);
    for (size_t i = all.real; i < all.count; i++)
        share_out(&all, all.directions[i], shares + (i - all.real) * all.real);
    self->shares = (wj_vbap_shares){all.real, all.count - all.real, shares};
    return WJ_OK;
}

// It is negative if the direction lies outside.
static double least_gain(const wj_triangle *triangle, wj_place direction)
{
    const double a = wj_place_dot(triangle->rows[0], direction),
                 b = wj_place_dot(triangle->rows[1], direction),
                 c = wj_place_dot(triangle->rows[2], direction), less = a < b ? a : b;
    return less < c ? less : c;
}

static uint32_t find_triangle(const wj_vbap *self, wj_place direction, uint32_t best)
{
    double most = least_gain(&self->triangles[best], direction);
    for (uint32_t t = 0; most < -1e-12 && t < self->triangle_count; t++) {
        const double least = least_gain(&self->triangles[t], direction);
        best = least > most ? t : best;
        most = least > most ? least : most;
    }
    return best;
}

// An imaginary loudspeaker is dropped, which leaves the source on the rim of its gap. Only near the middle of
// the gap does it sound, so that a source crosses over without a jump.
void wj_vbap_aim_at(const wj_vbap *self, wj_place direction, double gain, wj_vbap_aim *aim)
{
    aim->triangle = find_triangle(self, direction, aim->triangle);
    const wj_triangle *triangle = &self->triangles[aim->triangle];
    const uint32_t speakers = self->shares.speakers;
    double gains[3], real = 0, imaginary = 0, power = 0;
    for (size_t k = 0; k < 3; k++) {
        gains[k] = wj_place_dot(triangle->rows[k], direction);
        gains[k] = gains[k] < 1e-9 ? 0 : gains[k];
        *(triangle->corners[k] < speakers ? &real : &imaginary) += gains[k] * gains[k];
    }
    const double spread = imaginary > 0 ? fmax(0, 1 - rim_priority * sqrt(real / imaginary)) : 0;
    memcpy(aim->corners, triangle->corners, sizeof aim->corners);
    for (size_t k = 0; k < 3; k++)
        aim->gains[k] = (float)(gains[k] * (aim->corners[k] < speakers ? 1 : spread));
    for (uint32_t s = 0; spread > 0 && s < speakers; s++)
        power += pow(wj_vbap_gain(&self->shares, aim, s), 2);
    for (size_t k = 0; k < 3; k++)
        aim->gains[k] = (float)(aim->gains[k] * gain / sqrt(spread > 0 ? power : real));
}
