// Positions, look-ups and sums are in separate loops, so that all but a cone's look-ups vectorise.
#include "plugins/tomography/tomo/tile.h"

#include "base/vector.h"

// Where a tile's voxels at one y fall in one view.
typedef struct flat_row {
    uint32_t column[WJ_FLAT_SIDE];
    float left[WJ_FLAT_SIDE], right[WJ_FLAT_SIDE];
} flat_row;

static inline void find_flat_row(wj_tomo_look look, uint32_t columns, const float *x, float y, bool diverges,
                                 flat_row *restrict row)
{
    for (int i = 0; i < WJ_FLAT_SIDE; i++) {
        const wj_tomo_hit hit = wj_tomo_hit_at(&look, x[i], y, diverges);
        const int32_t whole = wj_floor(hit.column);
        row->column[i] = wj_tomo_column((uint32_t)look.column + (uint32_t)whole, columns);
        row->right[i] = hit.weight * (hit.column - (float)whole);
        row->left[i] = hit.weight - row->right[i];
    }
}

static inline void add_flat_row(const flat_row *row, const wj_quad *view, size_t pitch, size_t lines,
                                wj_quad (*restrict sums)[WJ_TILE_LINES])
{
    for (int i = 0; i < WJ_FLAT_SIDE; i++) {
        const wj_quad *pair = view + row->column[i];
        const float left = row->left[i], right = row->right[i];
        for (size_t k = 0; k < lines; k++)
            sums[i][k] = sums[i][k] + left * pair[k * pitch] + right * pair[k * pitch + 1];
    }
}

// Adds one view to a tile's voxels at one x and y.
static void add_cone_view(const wj_tomo_geometry *g, const wj_tomo_look *look, const float *view, float x,
                          float y, float *restrict sums)
{
    const wj_tomo_hit hit = wj_tomo_hit_at(look, x, y, true);
    float across = 0, up[WJ_CONE_SLICES], seen[WJ_CONE_SLICES], corners[4][WJ_CONE_SLICES];
    uint32_t rows[WJ_CONE_SLICES];
    view += wj_tomo_column(wj_tomo_split(hit.column, look->column, &across), g->columns);
    for (int k = 0; k < WJ_CONE_SLICES; k++) {
        const uint32_t row = wj_tomo_split(hit.first_row + (float)k * hit.row_step, look->row, &up[k]);
        seen[k] = row < g->rows - 1 ? hit.weight : 0;
        rows[k] = row < g->rows - 1 ? row : 0;
    }
    for (int k = 0; k < WJ_CONE_SLICES; k++) {
        const float *lower = view + (size_t)rows[k] * g->pitch, *upper = lower + g->pitch;
        corners[0][k] = lower[0];
        corners[1][k] = lower[1];
        corners[2][k] = upper[0];
        corners[3][k] = upper[1];
    }
    for (int k = 0; k < WJ_CONE_SLICES; k++) {
        const float left = corners[0][k] + up[k] * (corners[2][k] - corners[0][k]);
        const float right = corners[1][k] + up[k] * (corners[3][k] - corners[1][k]);
        sums[k] += seen[k] * (left + across * (right - left));
    }
}

// Takes sums as [x][depth]. Slices lie far apart, so it finishes with one before the next.
static void store(const wj_scan *scan, wj_tomo_span xs, size_t y, wj_tomo_span zs, const float *sums,
                  size_t depth)
{
    const wj_tomo_geometry *g = &scan->geometry;
    const bool is_blank = scan->is_blank;
    for (size_t k = 0; k < zs.count; k++) {
        float *restrict voxels =
            scan->volume + ((zs.first - scan->slices.first + k) * g->ny + y) * g->nx + xs.first;
        for (size_t i = 0; i < xs.count; i++)
            voxels[i] = sums[i * depth + k] + (is_blank ? 0 : voxels[i]);
    }
}

static void project_flat_tile(const wj_scan *scan, const wj_tomo_look *looks, wj_tomo_span xs,
                              wj_tomo_span ys, wj_tomo_span zs)
{
    const wj_tomo_geometry g = scan->geometry;
    const wj_quad *first = (const wj_quad *)scan->arranged + (size_t)zs.first / WJ_FLAT_SLICES * g.pitch;
    const size_t lines = (zs.count + WJ_FLAT_SLICES - 1) / WJ_FLAT_SLICES;
    float x[WJ_FLAT_SIDE];
    for (uint32_t i = 0; i < WJ_FLAT_SIDE; i++)
        x[i] = wj_tomo_offset(xs, i);
    for (uint32_t j = 0; j < ys.count; j++) {
        const float y = wj_tomo_offset(ys, j);
        wj_quad sums[WJ_FLAT_SIDE][WJ_TILE_LINES] = {0};
        for (size_t v = 0; v < scan->group.count; v++) {
            // The constant arguments give each common case a loop of its own.
            flat_row row;
            if (g.beam == WJ_BEAM_PARALLEL)
                find_flat_row(looks[v], g.columns, x, y, false, &row);
            else
                find_flat_row(looks[v], g.columns, x, y, true, &row);
            const wj_quad *view = first + v * g.lines * g.pitch;
            if (lines == WJ_TILE_LINES)
                add_flat_row(&row, view, g.pitch, WJ_TILE_LINES, sums);
            else if (lines == 1)
                add_flat_row(&row, view, g.pitch, 1, sums);
            else
                add_flat_row(&row, view, g.pitch, lines, sums);
        }
        store(scan, xs, ys.first + j, zs, (const float *)sums, (size_t)WJ_TILE_LINES * WJ_FLAT_SLICES);
    }
}

static void project_cone_tile(const wj_scan *scan, const wj_tomo_look *looks, wj_tomo_span xs,
                              wj_tomo_span ys, wj_tomo_span zs)
{
    float sums[WJ_CONE_SIDE][WJ_CONE_SIDE][WJ_CONE_SLICES] = {0};
    for (size_t v = 0; v < scan->group.count; v++)
        for (uint32_t j = 0; j < ys.count; j++)
            for (uint32_t i = 0; i < xs.count; i++)
                add_cone_view(&scan->geometry, &looks[v], scan->arranged + v * scan->view_floats,
                              wj_tomo_offset(xs, i), wj_tomo_offset(ys, j), sums[j][i]);
    for (uint32_t j = 0; j < ys.count; j++)
        store(scan, xs, ys.first + j, zs, (const float *)sums[j], WJ_CONE_SLICES);
}

void WJ_KERNEL(wj_tomo_project_tile)(const wj_scan *scan, wj_tomo_span xs, wj_tomo_span ys, wj_tomo_span zs)
{
    wj_tomo_look looks[WJ_FLAT_GROUP];
    for (uint32_t v = 0; v < scan->group.count; v++)
        looks[v] = wj_tomo_look_at(&scan->geometry, scan->group.views[v], xs, ys, zs.first);
    (scan->geometry.beam == WJ_BEAM_CONE ? project_cone_tile : project_flat_tile)(scan, looks, xs, ys, zs);
}
