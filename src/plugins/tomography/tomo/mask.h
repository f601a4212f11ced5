// Which voxels stay on the detector all through the scan. The others lack a part of their sum, and are set to
// 0. A whole turn leaves a cylinder, whose ends a cone bevels; less than a turn leaves more on one side.
#pragma once

#include "plugins/tomography/tomo/geometry.h"

// The most that u cos t + v sin t comes to, over the angles t of the scan.
WJ_INLINE double wj_tomo_most(const wj_tomo_arc *arc, double u, double v)
{
    const double along = u * arc->middle_cosine + v * arc->middle_sine, length = sqrt(u * u + v * v);
    if (along >= length * arc->half_cosine)
        return length;
    return along * arc->half_cosine + fabs(v * arc->middle_cosine - u * arc->middle_sine) * arc->half_sine;
}

// The slices that are kept at one x and y.
WJ_INLINE wj_tomo_span wj_tomo_seen(const wj_tomo_geometry *g, uint32_t column, uint32_t row)
{
    const double scale = g->pixels_per_voxel, tangent = g->tangent_per_pixel;
    const double x = (column - 0.5 * (g->nx - 1)) * scale, y = (row - 0.5 * (g->ny - 1)) * scale;
    const double left = g->center + WJ_TOMO_INSET, right = g->columns - 1 - g->center + WJ_TOMO_INSET;
    const wj_tomo_span none = {0, 0}, all = {0, g->nz};
    // A voxel falls (x cos t + y sin t) / depth from the axis, and depth is 1 + tangent (y cos t - x sin t).
    if (wj_tomo_most(&g->arc, x - right * tangent * y, y + right * tangent * x) > right ||
        wj_tomo_most(&g->arc, -x - left * tangent * y, left * tangent * x - y) > left)
        return none;
    if (g->beam != WJ_BEAM_CONE)
        return all;

    const double nearest = 1 - tangent * wj_tomo_most(&g->arc, -y, x),
                 farthest = 1 + tangent * wj_tomo_most(&g->arc, y, -x);
    const double bottom = -g->center_row - WJ_TOMO_INSET, top = g->rows - 1 - g->center_row + WJ_TOMO_INSET;
    const double middle = 0.5 * (g->nz - 1);
    const double first = fmax(ceil(middle + fmax(bottom * nearest, bottom * farthest) / scale), 0.0),
                 last = fmin(floor(middle + fmin(top * nearest, top * farthest) / scale), g->nz - 1.0);
    if (last < first)
        return none;
    const wj_tomo_span some = {(uint32_t)first, (uint32_t)(last - first) + 1};
    return some;
}

// For a volume in the host's memory. Slices lie far apart, so it takes a stretch of x at a time.
static inline void wj_tomo_mask_on_host(const wj_tomo_geometry *g, float *volume)
{
    enum { STRETCH = 64 };
    for (uint32_t y = 0; y < g->ny; y++) {
        for (uint32_t tile = 0; tile * STRETCH < g->nx; tile++) {
            const wj_tomo_span xs = wj_tomo_span_of(tile, STRETCH, g->nx);
            wj_tomo_span seen[STRETCH];
            uint32_t whole_from = 0, whole_to = g->nz; // the slices in which all of the stretch is seen
            for (uint32_t i = 0; i < xs.count; i++) {
                seen[i] = wj_tomo_seen(g, xs.first + i, y);
                const uint32_t end = seen[i].first + seen[i].count;
                whole_from = seen[i].first > whole_from ? seen[i].first : whole_from;
                whole_to = end < whole_to ? end : whole_to;
            }
            for (uint32_t z = 0; z < g->nz; z++)
                for (uint32_t i = 0; (z < whole_from || z >= whole_to) && i < xs.count; i++)
                    if (z - seen[i].first >= seen[i].count) // wraps below the first
                        volume[((size_t)z * g->ny + y) * g->nx + xs.first + i] = 0;
        }
    }
}
