// The angles are put in order around a circle. Each stands for half the way to either neighbour, and views at
// one angle share that.
#include "plugins/tomography/tomo/orbit.h"

#include <stdlib.h>

#define SAME_DEG 1e-4 // float32 holds 360 degrees no better
#define RADIANS (M_PI / 180)

typedef struct stop {
    double angle;
    size_t view;
} stop;

typedef struct circle {
    stop *stops; // by angle, from 0 at the one that follows the widest gap
    size_t count;
    double before, after; // the gaps that the first and the last have outward
    bool is_open;         // the widest gap is where the scan ends, rather than one of its steps
} circle;

static int by_angle(const void *a, const void *b)
{
    const double difference = ((const stop *)a)->angle - ((const stop *)b)->angle;
    return (difference > 0) - (difference < 0);
}

static circle lay_out(stop *stops, const double *degrees, size_t count, double period)
{
    for (size_t i = 0; i < count; i++)
        stops[i] = (stop){degrees[i] - period * floor(degrees[i] / period), i};
    qsort(stops, count, sizeof *stops, by_angle);
    double widest = 0, second = 0, start = 0;
    for (size_t i = 0; i < count; i++) {
        const double gap = stops[i].angle - (i ? stops[i - 1].angle : stops[count - 1].angle - period);
        second = fmax(second, fmin(gap, widest));
        start = gap > widest ? stops[i].angle : start;
        widest = fmax(gap, widest);
    }
    for (size_t i = 0; i < count; i++)
        stops[i].angle += (stops[i].angle < start ? period : 0) - start;
    qsort(stops, count, sizeof *stops, by_angle);

    if (second <= SAME_DEG || widest <= (widest > period / 4 ? 1.5 : 4.5) * second)
        return (circle){stops, count, widest, widest, false};
    size_t inner = 1, outer = count - 2;
    while (inner < count - 1 && stops[inner].angle <= SAME_DEG)
        inner++;
    while (outer > 0 && stops[count - 1].angle - stops[outer].angle <= SAME_DEG)
        outer--;
    return (circle){stops, count, stops[inner].angle, stops[count - 1].angle - stops[outer].angle, true};
}

static void share_out(const circle *orbit, double weight_per_deg, wj_tomo_view *views)
{
    const stop *stops = orbit->stops;
    for (size_t first = 0, end = 1; first < orbit->count; first = end++) {
        while (end < orbit->count && stops[end].angle - stops[end - 1].angle <= SAME_DEG)
            end++;
        const double from = stops[first].angle + (first ? stops[first - 1].angle : -orbit->before);
        const double to = stops[end - 1].angle +
                          (end < orbit->count ? stops[end].angle : stops[end - 1].angle + orbit->after);
        for (size_t i = first; i < end; i++) {
            views[stops[i].view].weight = (float)(weight_per_deg * (to - from) / 2 / (double)(end - first));
            views[stops[i].view].arc_from = (float)((stops[i].angle + orbit->before / 2) * RADIANS);
        }
    }
}

wj_status wj_orbit_plan(wj_node *node, const double *degrees, double pixel, wj_tomo_setup *setup)
{
    const size_t count = setup->view_count;
    wj_tomo_geometry *g = &setup->geometry;
    setup->views = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *setup->views);
    stop *stops = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *stops);
    WJ_TRY(node->error->status);
    for (size_t i = 0; i < count; i++)
        setup->views[i] = (wj_tomo_view){cos(degrees[i] * RADIANS), sin(degrees[i] * RADIANS)};

    // A whole turn sees every ray twice. In less, parallel rays repeat after 180 degrees, and Parker's
    // weights see to the others.
    circle orbit = lay_out(stops, degrees, count, 360);
    const bool is_whole_turn = !orbit.is_open;
    setup->may_be_offset = is_whole_turn && setup->filters;
    if (!is_whole_turn && g->beam == WJ_BEAM_PARALLEL)
        orbit = lay_out(stops, degrees, count, 180);
    share_out(&orbit, RADIANS / pixel / (is_whole_turn ? 2 : 1), setup->views);

    const double arc = stops[count - 1].angle + (orbit.before + orbit.after) / 2;
    const double needed = 180 + 2 * atan(0.5 * (g->measured - 1) * g->tangent_per_pixel) / RADIANS;
    if (orbit.is_open && g->beam != WJ_BEAM_PARALLEL)
        g->short_arc = arc * RADIANS;
    if (orbit.is_open && arc < needed - SAME_DEG)
        node->host->warn(node, "the views cover %.4g degrees, but it takes %.4g to see every ray", arc,
                         needed);
    node->host->release(node, stops);
    return WJ_OK;
}
