#include "plugins/tomography/tomo/overhang.h"

#include "plugins/tomography/tomo/scan.h"

#include <string.h>

enum { USUAL_SAMPLES = 32, FEWEST_SAMPLES = 8, MOST_ROWS = 8, EDGE_COLUMNS = 3 };
// Each row is a wait for the device, so a scan that cannot be refused is sampled more thinly.
enum { THIN_SAMPLES = 16, THIN_ROWS = 1 };

// An edge is clear below this share of the peak. It is covered only if it also stands out of the noise.
static const double clear_share = 0.1, noise_deviations = 6;

// Its rows are averaged, and an edge has the least of a few columns, so that a bad pixel does not count.
static wj_status sample(wj_node *node, wj_overhang *self, const float *view, double center, size_t most_rows,
                        float *rows)
{
    const wj_tomo_geometry *g = &((const wj_tomo_setup *)node->setup)->geometry;
    const size_t columns = g->measured, count = g->rows < most_rows ? g->rows : most_rows;
    const bool is_left_nearer = center < 0.5 * (double)(columns - 1);
    float *mean = rows + columns;
    memset(mean, 0, columns * sizeof *mean);
    for (size_t i = 0; i < count; i++) {
        const size_t row = (2 * i + 1) * g->rows / (2 * count);
        WJ_TRY(node->host->download(node, rows, view + row * columns, columns * sizeof *rows));
        for (size_t column = 0; column < columns; column++)
            mean[column] += rows[column] / (float)count;
    }
    double left = INFINITY, right = INFINITY;
    for (size_t i = 0; i < columns; i++) {
        self->peak = fmax(self->peak, mean[i]);
        left = i < EDGE_COLUMNS ? fmin(left, mean[i]) : left;
        right = columns - i <= EDGE_COLUMNS ? fmin(right, mean[i]) : right;
        if (i > 0 && i + 1 < columns && fabs((double)i - center) > 0.5 * (double)columns + 1)
            self->beyond = fmaxf((float)self->beyond, fminf(mean[i], fminf(mean[i - 1], mean[i + 1])));
    }
    const double nearer = is_left_nearer ? left : right, farther = is_left_nearer ? right : left;
    self->nearer = self->samples++ > 0 ? fmax(self->nearer, nearer) : nearer;
    self->farther += farther;
    self->farther_squares += farther * farther;
    return WJ_OK;
}

wj_status wj_overhang_add(wj_node *node, wj_overhang *self, const float *views, size_t count, double center,
                          float *rows)
{
    const wj_tomo_setup *setup = node->setup;
    const uint32_t columns = setup->geometry.measured;
    if (!setup->checks_edges)
        return WJ_OK;
    self->is_off_centre = wj_tomo_margin(columns, center) > 0;
    const size_t stride = setup->view_count / (self->is_off_centre ? USUAL_SAMPLES : THIN_SAMPLES) + 1;
    for (size_t i = 0; i < count; i++)
        if (self->views++ % stride == 0)
            WJ_TRY(sample(node, self, views + i * wj_shape_elements(node->in_shape), center,
                          self->is_off_centre ? MOST_ROWS : THIN_ROWS, rows));
    return WJ_OK;
}

// The farther edge shows what air reads, unless the scan is of a region within the object.
static double air_of(const wj_overhang *self)
{
    return self->farther / (double)self->samples;
}

static bool stands_out(const wj_overhang *self, double value)
{
    const double air = air_of(self);
    const double noise = sqrt(fmax(self->farther_squares / (double)self->samples - air * air, 0));
    return value - air > fmax(clear_share * (self->peak - air), noise_deviations * noise);
}

bool wj_overhang_is_found(const wj_overhang *self)
{
    return self->is_off_centre && self->samples >= FEWEST_SAMPLES &&
           fabs(air_of(self)) < clear_share * self->peak && stands_out(self, self->nearer);
}

bool wj_overhang_is_region(const wj_overhang *self)
{
    return self->samples >= FEWEST_SAMPLES && fmin(air_of(self), self->nearer) > clear_share * self->peak;
}

bool wj_overhang_is_beyond_width(const wj_overhang *self)
{
    return self->is_off_centre && self->samples >= FEWEST_SAMPLES && stands_out(self, self->beyond);
}
