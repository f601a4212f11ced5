#include "cli/bench/feeder.h"

#include "base/clock.h"
#include "engine/frame_lane.h"
#include "plugins/builtin.h"

#include <stdlib.h>

enum { WARM_UP_RUNS = 1, TIMED_RUNS = 7, RUNS = WARM_UP_RUNS + TIMED_RUNS };

static struct {
    const wj_frame_job *job;
    wj_stamp *stamps;
    size_t run;
    int64_t start_ns;
    double seconds[RUNS];
} bench;

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    *node->out_shape = bench.job->shape;
    node->out_shape->max_batch = wj_shape_batch(node->out_shape);
    return WJ_OK;
}

static wj_status create_feed(wj_node *node, const wj_value *values)
{
    (void)values;
    const size_t bytes = bench.job->frame_count * wj_shape_bytes(node->out_shape);
    node->state = wj_allocate(node, WJ_MEMORY_LOCAL, 1, bytes);
    bench.stamps = wj_allocate(node, WJ_MEMORY_HOST, bench.job->frame_count, sizeof *bench.stamps);
    WJ_TRY(node->error->status);
    return node->host->upload(node, node->state, bench.job->frames, bytes);
}

static wj_status feed(wj_node *node)
{
    const size_t count = bench.job->frame_count, most = node->out_shape->max_batch;
    if (bench.run == RUNS)
        return WJ_END;
    for (size_t i = 0; i < count; i++)
        bench.stamps[i].index = (int64_t)(bench.run * count + i);
    bench.start_ns = wj_now_ns();
    for (size_t first = 0; first < count; first += most)
        WJ_TRY(
            node->host->emit(node, &(wj_batch){count - first < most ? count - first : most,
                                               (char *)node->state + first * wj_shape_bytes(node->out_shape),
                                               bench.stamps + first}));
    bench.run++;
    return WJ_OK;
}

static wj_status drain(wj_node *node, const wj_batch *batch)
{
    WJ_TRY(node->host->wait(node));
    bench.seconds[bench.run] = wj_seconds_since(bench.start_ns);
    return bench.run + 1 < RUNS
               ? WJ_OK
               : node->host->download(node, bench.job->result, batch->data, wj_shape_bytes(node->in_shape));
}

// They touch data only through the host, so the same half can run on either side.
static const wj_half feed_half = {.size = sizeof(wj_half), .create = create_feed, .produce = feed};
static const wj_half drain_half = {.size = sizeof(wj_half), .consume = drain};
static const wj_param no_params[] = {{0}};
static const wj_plugin feed_plugin = {
    .name = "feed", .output = WJ_PORT_FRAMES, .params = no_params, .cpu = &feed_half, .configure = configure};
static const wj_plugin drain_plugin = {.name = "drain",
                                       .input = WJ_PORT_FRAMES,
                                       .params = no_params,
                                       .cpu = &drain_half,
                                       .configure = configure};

static wj_status run(wj_graph *graph, wj_error *error)
{
    wj_frame_lane lane = {0};
    WJ_TRY(wj_frame_lane_start(&lane, graph, error));
    while (lane.open_sources > 0 && !lane.failed)
        wj_sleep_us(10000);
    return wj_frame_lane_stop(&lane, WJ_LANE_FINISH, error);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

wj_status wj_time_frame_job(wj_engine *engine, const wj_frame_job *job, bool with_io, double *seconds,
                            wj_error *error)
{
    bench.job = job;
    bench.run = 0;
    wj_plugin ends[] = {feed_plugin, drain_plugin};
    ends[0].flags = ends[1].flags = with_io ? 0 : WJ_ANY_BACKEND;
#define ENTRY(name) &wj_##name##_plugin,
    const wj_plugin *const catalogue[] = {&ends[0], &ends[1], WJ_PLUGINS_WITH_CUDA(ENTRY) NULL};
    char text[1024];
    snprintf(text, sizeof text, "{version: 1, nodes: {feed: {plugin: feed}, %s drain: {plugin: drain}}}",
             job->nodes);

    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    WJ_TRY(wj_preset_load(&(wj_preset_source){"the workload", text, catalogue}, &preset, error));
    if (wj_build_here(engine, preset, wj_offline_format(&(wj_options){0}, 0), &graph, error) == WJ_OK)
        run(graph, error);
    wj_graph_free(graph);
    qsort(bench.seconds + WARM_UP_RUNS, TIMED_RUNS, sizeof *bench.seconds, compare);
    *seconds = bench.seconds[WARM_UP_RUNS + TIMED_RUNS / 2];
    return error->status;
}
