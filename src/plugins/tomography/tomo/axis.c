#include "plugins/tomography/tomo/axis.h"

#include "base/message.h"
#include "plugins/tomography/tomo/mirror.h"

#include <stdlib.h>

enum { FEWEST_VIEWS = 4, MOST_LINES = 16, ROWS_PER_LINE = 4, USUAL_FLOATS = 1 << 22 };

static const double widest_seam = 10 * M_PI / 180;

typedef struct kept_view {
    double angle;
    size_t place; // in the history
} kept_view;

static int by_angle(const void *a, const void *b)
{
    const double difference = ((const kept_view *)a)->angle - ((const kept_view *)b)->angle;
    return (difference > 0) - (difference < 0);
}

// Puts them in order, from 0 at the one after the widest gap. `views` has room for one more than the history.
static void list_views(const wj_scan *scan, kept_view *views, wj_sinogram *sinogram)
{
    size_t count = 0;
    for (size_t place = 0; place < scan->places; place++)
        if (scan->kept[place].weight > 0)
            views[count++] = (kept_view){atan2(scan->kept[place].sine, scan->kept[place].cosine), place};
    qsort(views, count, sizeof *views, by_angle);
    double widest = 0, second = 0, start = 0;
    for (size_t i = 0; i < count; i++) {
        const double gap = views[i].angle - (i ? views[i - 1].angle : views[count - 1].angle - 2 * M_PI);
        second = fmax(second, fmin(gap, widest));
        start = gap > widest ? views[i].angle : start;
        widest = fmax(gap, widest);
    }
    for (size_t i = 0; i < count; i++)
        views[i].angle += (views[i].angle < start ? 2 * M_PI : 0) - start;
    qsort(views, count, sizeof *views, by_angle);
    sinogram->is_whole_turn = widest < fmax(widest_seam, fmin(4.5 * second, M_PI / 2));
    views[count] = (kept_view){2 * M_PI, views[0].place};
    sinogram->views = count + sinogram->is_whole_turn;
    for (size_t i = 0; i < sinogram->views; i++)
        sinogram->angles[i] = views[i].angle;
}

static void keep_ends(kept_view *views, wj_sinogram *sinogram)
{
    const size_t ends = (size_t)2 * WJ_SEAM_VIEWS;
    if (sinogram->views <= ends)
        return;
    for (size_t i = WJ_SEAM_VIEWS; i < ends; i++) {
        views[i] = views[i + sinogram->views - ends];
        sinogram->angles[i] = views[i].angle;
    }
    sinogram->views = ends;
}

// A line is the sum of a few rows. A cone's rays have opposites only near z = 0.
static wj_status fetch_lines(wj_node *node, const wj_scan *scan, const kept_view *views,
                             const wj_sinogram *to, float *rows)
{
    const wj_tomo_geometry *g = &scan->geometry;
    const size_t count = g->rows / to->lines < ROWS_PER_LINE ? g->rows / to->lines : ROWS_PER_LINE;
    for (size_t at = 0; at < to->views * to->lines; at++) {
        const double middle = g->beam == WJ_BEAM_CONE
                                  ? g->center_row + 0.5
                                  : ((double)(at % to->lines) + 0.5) * g->rows / (double)to->lines;
        const size_t first =
            (size_t)fmin(fmax(round(middle - 0.5 * (double)count), 0), (double)(g->rows - count));
        const float *kept = scan->history + (views[at / to->lines].place * g->rows + first) * to->columns;
        WJ_TRY(node->host->download(node, rows, kept, count * to->columns * sizeof *rows));
        for (size_t i = 0; i < count * to->columns; i++)
            to->values[at * to->columns + i % to->columns] += rows[i];
    }
    return WJ_OK;
}

// `doubt` is set to why there is no `center`, or to NULL.
static wj_status search(wj_node *node, const wj_scan *scan, kept_view *views, wj_sinogram *sinogram,
                        double *center, const char **doubt)
{
    const wj_tomo_geometry *g = &scan->geometry;
    list_views(scan, views, sinogram);
    const size_t count = sinogram->views;
    *doubt = "the views do not cover half a turn";
    if (count < FEWEST_VIEWS ||
        sinogram->angles[count - 1] < M_PI - (g->beam == WJ_BEAM_PARALLEL ? widest_seam : 0))
        return WJ_OK;
    const bool has_seam = wj_sinogram_has_seam(sinogram);
    if (has_seam)
        keep_ends(views, sinogram);
    const double fitting = (double)USUAL_FLOATS / (double)(sinogram->views * sinogram->columns);
    sinogram->lines = g->beam == WJ_BEAM_CONE ? 1 : (size_t)fmax(fmin(fmin(fitting, MOST_LINES), g->rows), 1);
    const size_t floats = sinogram->views * sinogram->lines * sinogram->columns;
    sinogram->values = calloc(floats + ROWS_PER_LINE * sinogram->columns, sizeof(float));
    if (!sinogram->values)
        return wj_out_of_memory(node->error);
    WJ_TRY(fetch_lines(node, scan, views, sinogram, sinogram->values + floats));
    WJ_TRY(wj_mirror_find(sinogram, has_seam, center, node->error));
    *doubt = isnan(*center) ? "opposite views match at no column" : NULL;
    return WJ_OK;
}

static void announce(wj_node *node, double center)
{
    const wj_tomo_setup *setup = node->setup;
    wj_publish(node->host->readout(node, setup->found_row), center);
    node->host->inform(node, "the axis falls on column %.2f", center);
    if (setup->spans_detector && setup->may_be_offset && wj_tomo_margin(setup->geometry.measured, center) > 0)
        node->host->warn(node,
                         "so far from the middle, the scan sees more than the volume spans; for all of it, "
                         "give 'center: %.2f' or a 'size'",
                         center);
}

wj_status wj_axis_find(wj_node *node, const wj_scan *scan, bool is_finished, double *center)
{
    double found = NAN;
    const char *doubt = NULL;
    wj_sinogram sinogram = {.columns = scan->geometry.measured,
                            .tangent_per_pixel = scan->geometry.tangent_per_pixel};
    kept_view *views = calloc(scan->places + 1, sizeof *views);
    sinogram.angles = calloc(scan->places + 1, sizeof *sinogram.angles);
    const wj_status status = views && sinogram.angles ? search(node, scan, views, &sinogram, &found, &doubt)
                                                      : wj_out_of_memory(node->error);
    free(sinogram.values);
    free(sinogram.angles);
    free(views);
    WJ_TRY(status);
    if (!doubt)
        announce(node, *center = found);
    else if (is_finished && node->offline)
        return wj_fail(node->error, WJ_BAD_INPUT, "cannot find the axis, since %s; give 'center'", doubt);
    else if (is_finished)
        node->host->warn(node, "cannot find the axis, since %s; it stays at %.2f", doubt, *center);
    return WJ_OK;
}
