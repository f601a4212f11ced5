// The CPU half of `camera`. Threads share the pixels.
#include "base/pool.h"
#include "plugins/array/camera/film.h"
#include "plugins/array/camera/lanes.h"

typedef struct processor {
    wj_cpu cpu;
    size_t floats; // of one thread's scratch
    float *scratch;
} processor;

typedef struct mapping {
    wj_camera_mapper *kernel;
    const wj_film *film;
} mapping;

static wj_status weigh(wj_node *node, const wj_film *film, const float *frame)
{
    (void)node;
    for (size_t mic = 0; mic < film->work.plan.mics; mic++)
        for (size_t i = 0; i < film->work.plan.samples; i++)
            wj_camera_weigh(&film->work, frame, mic, i);
    return WJ_OK;
}

static wj_status take_band(wj_node *node, const wj_film *film)
{
    (void)node;
    const wj_camera_plan plan = film->work.plan;
    for (size_t at = 0; at < (size_t)plan.mics * plan.runs * WJ_CAMERA_RUN; at++)
        film->work.band[at] = wj_camera_bin(plan, film->work.spectra, at);
    return WJ_OK;
}

static void map_lanes(const void *context, size_t index, uint32_t thread)
{
    const mapping *job = context;
    const processor *own = job->film->scratch;
    job->kernel(&job->film->work, index * WJ_CAMERA_LANES, own->scratch + thread * own->floats);
}

// `terms` are summed for each pixel and bin.
static wj_status map(const wj_node *node, const wj_film *film, wj_camera_mapper *kernel, size_t terms)
{
    const wj_camera_plan plan = film->work.plan;
    const processor *own = film->scratch;
    wj_share_out(WJ_QUEUE_FRAMES,
                 wj_frame_threads(own->cpu, node->offline, (double)terms * plan.bins * plan.pixels),
                 plan.padded_pixels / WJ_CAMERA_LANES, map_lanes, &(mapping){kernel, film});
    return WJ_OK;
}

static wj_status map_band(wj_node *node, const wj_film *film)
{
    const processor *own = film->scratch;
    return map(node, film, WJ_PICK_KERNEL(own->cpu, wj_camera_map_band), film->work.plan.mics);
}

static wj_status map_powers(wj_node *node, const wj_film *film, const float *powers)
{
    (void)node;
    for (size_t pixel = 0; pixel < film->work.plan.pixels; pixel++)
        wj_camera_add_bins(&film->work, powers, pixel);
    return WJ_OK;
}

static wj_status add_cross(wj_node *node, const wj_film *film, bool is_first)
{
    (void)node;
    for (size_t bin = 0; bin < film->work.plan.bins; bin++)
        for (size_t m = 0; m < film->work.plan.mics; m++)
            for (size_t n = 0; n <= m; n++)
                wj_camera_add_cross(&film->work, bin, m, n, is_first);
    return WJ_OK;
}

static wj_status map_cross(wj_node *node, const wj_film *film, double share)
{
    const wj_camera_plan plan = film->work.plan;
    const processor *own = film->scratch;
    for (size_t bin = 0; bin < plan.bins; bin++)
        for (size_t m = 0; m < plan.mics; m++)
            for (size_t n = 0; n <= m; n++)
                wj_camera_take_mean(&film->work, bin, m, n, share);
    return map(node, film, WJ_PICK_KERNEL(own->cpu, wj_camera_map_cross), wj_camera_pairs(plan.mics));
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    static const wj_camera_arithmetic arithmetic = {weigh,     take_band, map_band,         map_powers,
                                                    add_cross, map_cross, wj_average_on_cpu};
    processor *own = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *own);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_cpu_find(&own->cpu, node->error));
    const uint32_t threads = wj_most_frame_threads(own->cpu, node->offline);
    WJ_TRY(wj_pool_prepare(WJ_QUEUE_FRAMES, threads, node->error));
    own->floats = (size_t)((const wj_camera *)node->setup)->plan.mics * 2 * WJ_CAMERA_LANES;
    own->scratch = wj_allocate(node, WJ_MEMORY_HOST, threads, own->floats * sizeof(float));
    return wj_film_create(node, &arithmetic, own);
}

const wj_half wj_camera_cpu = {.size = sizeof(wj_half),
                               .name = "camera",
                               .create = create,
                               .consume = wj_film_consume,
                               .flush = wj_film_flush,
                               .receive = wj_film_receive};
