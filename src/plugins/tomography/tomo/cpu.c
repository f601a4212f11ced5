// The CPU half of `tomo`. Threads share the tiles of the volume.
#include "base/pool.h"
#include "plugins/tomography/tomo/tile.h"

#include <string.h>

typedef struct cpu_arithmetic {
    wj_tomo_arithmetic functions;
    wj_cpu cpu;
} cpu_arithmetic;

typedef struct projection {
    wj_tomo_projector *kernel;
    const wj_scan *scan;
    uint32_t side, slices; // of a tile
    size_t across, down;   // in tiles
} projection;

static wj_status copy(wj_node *node, float *to, const float *from, size_t count)
{
    (void)node;
    memcpy(to, from, count * sizeof *to);
    return WJ_OK;
}

static wj_status weigh(wj_node *node, const wj_scan *scan, const float *in, uint32_t count)
{
    (void)node;
    const wj_tomo_geometry g = scan->geometry;
    const bool has_weights = g.beam != WJ_BEAM_PARALLEL || g.seam > 0;
    const size_t size = scan->filter->size, end = g.first_measured + g.measured;
    for (size_t row = 0; row < (size_t)count * g.rows; row++, in += g.measured) {
        const float arc_from = scan->group.views[scan->group.count + row / g.rows].arc_from;
        float *padded = scan->filter->padded + row * size;
        memset(padded, 0, g.first_measured * sizeof *padded);
        memcpy(padded + g.first_measured, in, g.measured * sizeof *padded);
        for (uint32_t column = 0; g.shift != 0 && column < g.measured; column++)
            padded[g.first_measured + column] = wj_tomo_shifted(&g, in, column);
        memset(padded + end, 0, (size - end) * sizeof *padded);
        for (size_t column = g.first_measured; has_weights && column < end; column++)
            padded[column] *= wj_tomo_ray_weight(&g, arc_from, (uint32_t)(row % g.rows), (uint32_t)column);
    }
    return WJ_OK;
}

static wj_status arrange(wj_node *node, const wj_scan *scan, const float *in, size_t stride, uint32_t count)
{
    (void)node;
    const wj_tomo_geometry g = scan->geometry;
    for (uint32_t v = scan->group.count; v < scan->group.count + count; v++, in += g.rows * stride) {
        const float weight = scan->group.views[v].weight;
        float *view = scan->arranged + v * scan->view_floats;
        const size_t column_floats = g.beam == WJ_BEAM_CONE ? 1 : WJ_FLAT_SLICES;
        for (size_t line = 0; line < g.lines; line++)
            memset(view + (line * g.pitch + g.columns) * column_floats, 0,
                   (g.pitch - g.columns) * column_floats * sizeof *view);
        for (size_t row = 0; g.beam == WJ_BEAM_CONE && row < g.rows; row++)
            for (size_t column = 0; column < g.columns; column++)
                view[row * g.pitch + column] = weight * in[row * stride + column];
        for (size_t z = 0; g.beam != WJ_BEAM_CONE && z < g.nz; z++) {
            wj_slices *line = (wj_slices *)view + z / WJ_FLAT_SLICES * g.pitch;
            for (uint32_t column = 0; column < g.columns; column++)
                line[column].at[z % WJ_FLAT_SLICES] =
                    weight * wj_tomo_slice_at(scan->blends[z], in, stride, column);
        }
    }
    return WJ_OK;
}

static void project_tile(const void *context, size_t tile, uint32_t thread)
{
    (void)thread;
    const projection *job = context;
    const wj_tomo_geometry *g = &job->scan->geometry;
    const size_t row = tile / job->across;
    job->kernel(job->scan, wj_tomo_span_of((uint32_t)(tile % job->across), job->side, g->nx),
                wj_tomo_span_of((uint32_t)(row % job->down), job->side, g->ny),
                wj_tomo_span_of((uint32_t)(row / job->down) + job->scan->slices.first / job->slices,
                                job->slices, g->nz));
}

static wj_status project(wj_node *node, const wj_scan *scan)
{
    const wj_cpu cpu = ((const cpu_arithmetic *)scan->arithmetic)->cpu;
    const wj_tomo_geometry *g = &scan->geometry;
    const bool is_cone = g->beam == WJ_BEAM_CONE;
    const uint32_t side = is_cone ? WJ_CONE_SIDE : WJ_FLAT_SIDE;
    const uint32_t slices = is_cone ? WJ_CONE_SLICES : WJ_TILE_LINES * WJ_FLAT_SLICES;
    const projection job = {WJ_PICK_KERNEL(cpu, wj_tomo_project_tile),
                            scan,
                            side,
                            slices,
                            (g->nx + side - 1) / side,
                            (g->ny + side - 1) / side};
    const double updates = (double)g->nx * g->ny * scan->slices.count * scan->group.count;
    wj_share_out(WJ_QUEUE_FRAMES, wj_frame_threads(cpu, node->offline, updates),
                 job.across * job.down * ((scan->slices.count + slices - 1) / slices), project_tile, &job);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    cpu_arithmetic *arithmetic = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *arithmetic);
    WJ_TRY(node->error->status);
    arithmetic->functions = (wj_tomo_arithmetic){&wj_rows_on_cpu, copy, weigh, arrange, project};
    WJ_TRY(wj_cpu_find(&arithmetic->cpu, node->error));
    WJ_TRY(
        wj_pool_prepare(WJ_QUEUE_FRAMES, wj_most_frame_threads(arithmetic->cpu, node->offline), node->error));
    return wj_scan_create(node, &arithmetic->functions);
}

const wj_half wj_tomo_cpu = {.size = sizeof(wj_half),
                             .name = "tomo",
                             .create = create,
                             .consume = wj_scan_consume,
                             .flush = wj_scan_flush,
                             .receive = wj_scan_receive,
                             .refresh = wj_scan_refresh};
