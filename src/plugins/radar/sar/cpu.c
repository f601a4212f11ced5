// The CPU half of `sar`. Threads share the tiles of the image.
#include "base/pool.h"
#include "plugins/radar/sar/pulses.h"
#include "plugins/radar/sar/tile.h"

#include <string.h>

typedef struct cpu_arithmetic {
    wj_sar_arithmetic functions;
    wj_cpu cpu;
} cpu_arithmetic;

typedef struct projection {
    wj_sar_projector *kernel;
    const wj_aperture *aperture;
    size_t tiles_across;
    bool is_first;
} projection;

typedef struct preparation {
    wj_sar_run run;
    uint32_t length;
} preparation;

typedef struct scaling {
    const wj_aperture *aperture;
    float factor;
} scaling;

// For projecting so many pulses. The short loops around that use as many, since they are awake anyway.
static uint32_t count_threads(const wj_node *node, double pulses)
{
    const wj_aperture *aperture = node->state; // the state begins with it
    const wj_cpu cpu = ((const cpu_arithmetic *)aperture->arithmetic)->cpu;
    return wj_frame_threads(cpu, node->offline, (double)wj_shape_elements(node->out_shape) * pulses);
}

static void prepare_profile(const void *context, size_t profile, uint32_t thread)
{
    (void)thread;
    const wj_sar_run run = ((const preparation *)context)->run;
    const uint32_t length = ((const preparation *)context)->length;
    const size_t at = profile * length;
    for (uint32_t bin = 0; run.bins && bin < length; bin++)
        run.bins[at + bin] = wj_sar_make_bin(run.profiles + at, bin, length);
    if (run.copies)
        memcpy(run.copies + at, run.profiles + at, length * sizeof *run.copies);
}

static wj_status prepare(wj_node *node, wj_sar_run run, uint32_t length)
{
    wj_share_out(WJ_QUEUE_FRAMES, count_threads(node, (double)run.count), run.count, prepare_profile,
                 &(preparation){run, length});
    return WJ_OK;
}

static void project_tile(const void *context, size_t tile, uint32_t thread)
{
    (void)thread;
    const projection *job = context;
    job->kernel(job->aperture, (uint32_t)(tile % job->tiles_across), (uint32_t)(tile / job->tiles_across),
                job->is_first);
}

static wj_status project(wj_node *node, const wj_aperture *aperture, bool is_first)
{
    const wj_cpu cpu = ((const cpu_arithmetic *)aperture->arithmetic)->cpu;
    const wj_sar_grid *grid = &aperture->grid;
    const size_t across = (grid->width + WJ_SAR_TILE - 1) / WJ_SAR_TILE,
                 down = (grid->height + WJ_SAR_TILE - 1) / WJ_SAR_TILE;
    const projection job = {WJ_PICK_KERNEL(cpu, wj_sar_project_tile), aperture, across, is_first};
    wj_share_out(WJ_QUEUE_FRAMES, count_threads(node, aperture->grouped), across * down, project_tile, &job);
    return WJ_OK;
}

static void scale_row(const void *context, size_t row, uint32_t thread)
{
    (void)thread;
    const wj_aperture *aperture = ((const scaling *)context)->aperture;
    const float factor = ((const scaling *)context)->factor;
    for (size_t i = row * aperture->grid.width; i < (row + 1) * aperture->grid.width; i++)
        aperture->image[i] = (wj_complex){factor * aperture->sum[i].re, factor * aperture->sum[i].im};
}

static wj_status scale(wj_node *node, const wj_aperture *aperture, float factor)
{
    wj_share_out(WJ_QUEUE_FRAMES, count_threads(node, 1), aperture->grid.height, scale_row,
                 &(scaling){aperture, factor});
    return WJ_OK;
}

static wj_status survey(wj_node *node, const wj_sar_survey *job)
{
    (void)node;
    for (size_t at = 0; at < (size_t)job->across * job->down; at++)
        wj_sar_survey_patch(job, at);
    return WJ_OK;
}

static wj_status sample(wj_node *node, const wj_sar_sampling *job)
{
    (void)node;
    for (size_t at = 0; at < job->count * job->pulses; at++)
        wj_sar_take_sample(job, at);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    cpu_arithmetic *arithmetic = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *arithmetic);
    WJ_TRY(node->error->status);
    arithmetic->functions = (wj_sar_arithmetic){prepare, project, scale, survey, sample};
    WJ_TRY(wj_cpu_find(&arithmetic->cpu, node->error));
    WJ_TRY(
        wj_pool_prepare(WJ_QUEUE_FRAMES, wj_most_frame_threads(arithmetic->cpu, node->offline), node->error));
    return wj_sar_create(node, &arithmetic->functions);
}

const wj_half wj_sar_cpu = {.size = sizeof(wj_half),
                            .name = "sar",
                            .create = create,
                            .consume = wj_sar_consume,
                            .flush = wj_sar_flush,
                            .receive = wj_sar_receive,
                            .refresh = wj_sar_refresh};
