#include "plugins/spatial/pan/contour.h"

#include <stdlib.h>

static const double clearance_m = 0.1;  // the reference lies at least this far in front of each loudspeaker
static const double usual_depth_m = 2;  // of the reference, where the origin cannot be it
static const double break_spacings = 4; // a longer step is a break in the line
static const double open_radians = M_PI / 4; // a break that is wider, seen from the reference, is an open end
static const double tapered_share = 0.1;     // of the loudspeakers, at each open end

static wj_place flat(wj_place place)
{
    return (wj_place){place.x, place.y};
}

static wj_place unit(wj_place vector)
{
    return wj_length(vector) > 0 ? wj_place_scale(vector, 1 / wj_length(vector)) : vector;
}

static bool is_in_front(const wj_contour_point *point, wj_place place)
{
    return wj_place_dot(wj_place_less(place, point->place), point->facing) >= clearance_m;
}

// The origin, unless the loudspeakers face away from it, as those on a line through it do.
static wj_place choose_reference(const wj_contour *self)
{
    wj_place centre = {0}, ahead = {0};
    bool origin_suits = true;
    for (const wj_contour_point *point = self->points; point < self->points + self->count; point++) {
        origin_suits &= wj_length(point->facing) == 0 || is_in_front(point, (wj_place){0});
        centre = wj_place_add(centre, wj_place_scale(point->place, 1.0 / self->count));
        ahead = wj_place_add(ahead, wj_place_scale(point->facing, usual_depth_m / self->count));
    }
    return origin_suits ? (wj_place){0} : wj_place_add(centre, ahead);
}

static double azimuth_of(const wj_contour *self, wj_place place)
{
    return atan2(place.y - self->reference.y, place.x - self->reference.x);
}

static int compare_azimuths(const void *a, const void *b)
{
    const double x = ((const wj_contour_point *)a)->azimuth, y = ((const wj_contour_point *)b)->azimuth;
    return (x > y) - (x < y);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Step i leads from point i to the next.
static wj_place step_of(const wj_contour *self, size_t i)
{
    return wj_place_less(self->points[(i + 1) % self->count].place, self->points[i].place);
}

static double turn_of(const wj_contour *self, size_t i)
{
    return i + 1 < self->count ? self->points[i + 1].azimuth - self->points[i].azimuth
                               : self->points[0].azimuth - self->points[i].azimuth + 2 * M_PI;
}

static bool is_break(const wj_contour *self, size_t i)
{
    return turn_of(self, i) > M_PI - 1e-6 || wj_length(step_of(self, i)) > break_spacings * self->spacing_m;
}

static wj_status find_spacing(wj_node *node, const wj_value *file, wj_contour *self)
{
    double *lengths = wj_allocate(node, WJ_MEMORY_HOST, self->count, sizeof *lengths);
    WJ_TRY(node->error->status);
    for (size_t i = 0; i < self->count; i++) {
        lengths[i] = wj_length(step_of(self, i));
        if (lengths[i] < 1e-3)
            return wj_refuse(node, file, "%s: from above, loudspeakers %u and %u are at one place",
                             file->text, self->points[i].speaker + 1,
                             self->points[(i + 1) % self->count].speaker + 1);
    }
    qsort(lengths, self->count, sizeof *lengths, compare_numbers);
    self->spacing_m = lengths[(self->count - 1) / 2];
    node->host->release(node, lengths);
    return WJ_OK;
}

// A point stands for half of the step on each side. Without a facing, it is square to those.
static void fit_point(const wj_contour *self, size_t i, wj_contour_point *point)
{
    const size_t sides[] = {(i + self->count - 1) % self->count, i};
    wj_place along = {0};
    for (size_t k = 0; k < 2; k++) {
        const bool is_broken = is_break(self, sides[k]);
        point->width_m += (is_broken ? self->spacing_m : wj_length(step_of(self, sides[k]))) / 2;
        along = is_broken ? along : wj_place_add(along, unit(step_of(self, sides[k])));
    }
    if (wj_length(point->facing) == 0)
        point->facing = unit(wj_length(along) > 0 ? (wj_place){-along.y, along.x}
                                                  : wj_place_less(self->reference, point->place));
}

// An abrupt end would send a wave of its own.
static void taper_ends(wj_contour *self)
{
    const uint32_t count = self->count, tapered = (uint32_t)(tapered_share * count);
    for (uint32_t i = 0; i < count; i++) {
        const bool is_open = is_break(self, i) && turn_of(self, i) > open_radians;
        for (uint32_t k = 0; is_open && k <= tapered; k++) {
            wj_contour_point *before = &self->points[(i + count - k) % count],
                             *after = &self->points[(i + 1 + k) % count];
            const double taper = pow(sin(M_PI / 2 * (k + 1) / (tapered + 1)), 2);
            before->taper *= taper;
            before->inward = (i + count - tapered) % count;
            before->ends_left = after->ends_right = true;
            after->taper *= taper;
            after->inward = (i + 1 + tapered) % count;
        }
    }
}

wj_status wj_contour_trace(wj_node *node, const wj_speakers *speakers, const wj_value *reference,
                           wj_contour *self)
{
    const wj_value *file = speakers->file;
    if (speakers->count < 2)
        return wj_refuse(node, file, "%s has one loudspeaker, and wfs needs a line of them", file->text);
    *self = (wj_contour){wj_allocate(node, WJ_MEMORY_HOST, speakers->count, sizeof *self->points),
                         speakers->count, .nearest_m = INFINITY};
    WJ_TRY(node->error->status);
    for (uint32_t s = 0; s < self->count; s++)
        self->points[s] = (wj_contour_point){flat(speakers->places[s]), unit(flat(speakers->facings[s])),
                                             .taper = 1, .speaker = s};
    self->reference =
        reference->given ? (wj_place){reference->numbers[0], reference->numbers[1]} : choose_reference(self);
    for (uint32_t s = 0; s < self->count; s++)
        self->points[s].azimuth = azimuth_of(self, self->points[s].place);
    qsort(self->points, self->count, sizeof *self->points, compare_azimuths);
    WJ_TRY(find_spacing(node, file, self));
    for (uint32_t i = 0; i < self->count; i++) {
        wj_contour_point *point = &self->points[i];
        fit_point(self, i, point);
        self->nearest_m = fmin(self->nearest_m, wj_distance(point->place, self->reference));
        self->farthest_m = fmax(self->farthest_m, wj_distance(point->place, self->reference));
        if (!is_in_front(point, self->reference))
            return wj_refuse(
                node, file,
                "%s: loudspeaker %u does not face the listeners at [%g, %g]; give their place as "
                "reference_m, or each facing as nx and ny",
                file->text, point->speaker + 1, self->reference.x, self->reference.y);
    }
    taper_ends(self);
    return WJ_OK;
}

const wj_contour_point *wj_contour_find(const wj_contour *self, wj_place place)
{
    const double azimuth = azimuth_of(self, place);
    size_t low = 0, high = self->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (self->points[middle].azimuth < azimuth)
            low = middle + 1;
        else
            high = middle;
    }
    const wj_contour_point *before = &self->points[low > 0 ? low - 1 : self->count - 1],
                           *after = &self->points[low < self->count ? low : 0];
    return cos(before->azimuth - azimuth) > cos(after->azimuth - azimuth) ? before : after;
}

const wj_contour_point *wj_contour_end_before(const wj_contour *self, wj_place place)
{
    const wj_contour_point *point = wj_contour_find(self, place), *end = &self->points[point->inward];
    if (end != point)
        return point->ends_left || point->ends_right ? end : NULL;
    const bool is_left = sin(azimuth_of(self, place) - end->azimuth) > 0;
    return (is_left ? end->ends_left : end->ends_right) ? end : NULL;
}
