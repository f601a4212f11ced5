#include "cli/bench/feeder.h"

#include "base/clock.h"
#include "plugins/builtin.h"

#include <stdlib.h>

// The first run warms up, and is not timed. A slow job stops after its fewest runs.
enum { FEWEST_RUNS = 1 + 5, USUAL_RUNS = 1 + 7, KEPT_RUNS = 1 << 15 };
static const double slow_s = 1;

static struct {
    const wj_frame_job *job;
    bool is_endless;
    wj_stamp *stamps;
    size_t run;
    int64_t start_ns;
    double seconds[KEPT_RUNS];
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
    if (!bench.is_endless && bench.run >= (bench.seconds[0] > slow_s ? FEWEST_RUNS : USUAL_RUNS))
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
    if (bench.run < KEPT_RUNS)
        bench.seconds[bench.run] = wj_seconds_since(bench.start_ns);
    // Beside the sound, the copy is over as early as it can be.
    const size_t checked_run = bench.is_endless ? 0 : FEWEST_RUNS - 1;
    return bench.run != checked_run
               ? WJ_OK
               : node->host->download(node, bench.job->result, batch->data, wj_shape_bytes(node->in_shape));
}

// They touch data only through the host, so the same half can run on either side.
static const wj_half feed_half = {.size = sizeof(wj_half), .create = create_feed, .produce = feed};
static const wj_half drain_half = {.size = sizeof(wj_half), .consume = drain};
static const wj_param no_params[] = {{0}};
static wj_plugin feed_plugin = {
    .name = "feed", .output = WJ_PORT_FRAMES, .params = no_params, .cpu = &feed_half, .configure = configure};
static wj_plugin drain_plugin = {.name = "drain",
                                 .input = WJ_PORT_FRAMES,
                                 .params = no_params,
                                 .cpu = &drain_half,
                                 .configure = configure};

wj_status wj_run_frames(wj_frame_lane *lane, wj_graph *graph, wj_error *error)
{
    WJ_TRY(wj_frame_lane_start(lane, graph, error));
    while (lane->open_sources > 0 && !lane->failed)
        wj_sleep_us(1000);
    return wj_frame_lane_stop(lane, WJ_LANE_FINISH, error);
}

static wj_catalogue begin(const wj_frame_job *job, bool with_io, char *nodes, size_t size)
{
#define ENTRY(name) &wj_##name##_plugin,
    static const wj_plugin *const catalogue[] = {&feed_plugin, &drain_plugin,
                                                 WJ_PLUGINS_WITH_CUDA(ENTRY) NULL};
    bench.job = job;
    bench.run = 0;
    bench.is_endless = false;
    feed_plugin.flags = drain_plugin.flags = with_io ? 0 : WJ_ANY_BACKEND;
    snprintf(nodes, size, "feed: {plugin: feed}, %s drain: {plugin: drain}", job->nodes);
    return catalogue;
}

static wj_status find_median(double *seconds, wj_error *error)
{
    const size_t runs = bench.run < KEPT_RUNS ? bench.run : KEPT_RUNS;
    if (runs < FEWEST_RUNS)
        return wj_fail(error, WJ_FAILED, "the frames had only %zu runs, and %d are needed", runs,
                       FEWEST_RUNS);
    *seconds = wj_bench_median(bench.seconds + 1, runs - 1);
    return WJ_OK;
}

wj_status wj_time_frame_job(wj_engine *engine, const wj_frame_job *job, bool with_io, double *seconds,
                            wj_error *error)
{
    char nodes[1024], text[sizeof nodes + 64];
    const wj_catalogue catalogue = begin(job, with_io, nodes, sizeof nodes);
    snprintf(text, sizeof text, "{version: 1, nodes: {%s}}", nodes);
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    WJ_TRY(wj_preset_load(&(wj_preset_source){"the workload", text, catalogue}, &preset, error));
    const bool has_run =
        wj_build_here(engine, preset, (wj_format){48000, WJ_MIN_PERIOD, true}, &graph, error) == WJ_OK &&
        wj_run_frames(&(wj_frame_lane){0}, graph, error) == WJ_OK;
    wj_graph_free(graph);
    return has_run ? find_median(seconds, error) : error->status;
}

wj_catalogue wj_begin_endless_job(const wj_frame_job *job, char *nodes, size_t size)
{
    const wj_catalogue catalogue = begin(job, false, nodes, size);
    bench.is_endless = true;
    return catalogue;
}

wj_status wj_end_endless_job(double *seconds, wj_error *error)
{
    return find_median(seconds, error);
}
