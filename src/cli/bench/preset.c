// `bench PRESET`: the live clock, driven by a timer in place of JACK.
#include "cli/bench/bench.h"

#include "base/clock.h"
#include "base/machine.h"
#include "cli/bench/verdict.h"
#include "dsp/random.h"
#include "jack/client.h"
#include "plugins/builtin.h"

#include <stdlib.h>

enum { DEFAULT_RATE_HZ = 48000, DEFAULT_PERIOD = 256, DEFAULT_DURATION_S = 10 };
enum { JACK_CLIENT_PRIORITY = 5, NOISE_FRAMES = 1 << 18, FEWEST_PERIODS = 3 };
// A callback waits this long for the device, so that a late one shows how late it is.
static const double patience_ms = 1000;
static const double hopeless_after_s = 0.5;
static const float noise_level = 0.25F;

typedef struct simulation {
    wj_engine engine;
    wj_stage *stage;
    wj_live live;
    wj_findings findings;
    float noise[NOISE_FRAMES + WJ_MAX_PERIOD];
    const float *inputs[WJ_MAX_PORTS];
    float *outputs[WJ_MAX_PORTS];
} simulation;

static wj_status pass_signal(wj_node *node, const wj_block *block)
{
    const wj_instance *instance = (const wj_instance *)node;
    const size_t channels = node->in_channels < node->out_channels ? node->in_channels : node->out_channels;
    if (channels == 0)
        return WJ_OK;
    return instance->backend->copy(instance->backend, node->stream, block->out, block->in,
                                   channels * block->frames * sizeof(float), node->error);
}

static wj_status drop_frames(wj_node *node, const wj_batch *batch)
{
    (void)node, (void)batch;
    return WJ_OK;
}

// A node that would write a file still gets its input, across the bus if need be.
static void disarm_writers(const wj_graph *graph)
{
    static const wj_half stand_in = {.size = sizeof(wj_half), .process = pass_signal, .consume = drop_frames};
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_vertex *vertex = &graph->vertices[i];
        for (size_t row = 0; row < vertex->spec->rows; row++)
            if (vertex->spec->params[row].type == WJ_FILE_OUT && vertex->spec->values[row].given &&
                vertex->spec->plugin->input != WJ_PORT_NONE)
                vertex->instance->half = &stand_in;
    }
}

static wj_status check_playable(const wj_graph *graph, wj_error *error)
{
    const wj_preset *preset = graph->preset;
    if (!wj_graph_has_signal_lane(graph))
        return wj_fail(error, WJ_BAD_INPUT, "%s has no signal, and so no deadline; time it with 'render'",
                       preset->path);
    if (preset->inputs > WJ_MAX_PORTS || graph->output.channels > WJ_MAX_PORTS)
        return wj_fail(error, WJ_BAD_INPUT, "%s needs %u input and %u output ports, and the limit is %d",
                       preset->path, preset->inputs, graph->output.channels, WJ_MAX_PORTS);
    return WJ_OK;
}

// Takes over the preset.
static wj_status build(simulation *self, const wj_options *options, wj_preset *preset, wj_error *error)
{
    const wj_format format = {.rate_hz = options->rate_hz > 0 ? options->rate_hz : DEFAULT_RATE_HZ,
                              .period = options->period > 0 ? (uint32_t)options->period : DEFAULT_PERIOD};
    wj_graph *graph = NULL;
    WJ_TRY(wj_graph_plan(&self->engine, preset, format, NULL, &graph, error));
    if (check_playable(graph, error) != WJ_OK || wj_open_here(&self->engine, error) != WJ_OK ||
        wj_engine_prepare_for_sound(&self->engine, error) != WJ_OK) {
        wj_graph_free(graph);
        return error->status;
    }
    disarm_writers(graph);
    return wj_stage_build(graph, NULL, false, 0, &self->stage, error);
}

static wj_status make_ports(simulation *self, wj_ports *ports, wj_error *error)
{
    wj_graph *graph = self->stage->graph;
    *ports = (wj_ports){self->inputs, self->outputs, graph->preset->inputs, graph->output.channels,
                        graph->format.period};
    float *samples = wj_store_allocate(&graph->store, &wj_cpu_backend, 0, ports->output_count,
                                       ports->frames * sizeof(float), error);
    WJ_TRY(error->status);
    for (size_t c = 0; c < ports->output_count; c++)
        self->outputs[c] = samples + c * ports->frames;
    for (size_t i = 0; i < NOISE_FRAMES + WJ_MAX_PERIOD; i++)
        self->noise[i] = noise_level * wj_random(1, i);
    return WJ_OK;
}

// A ring can hide a slow frame lane for longer than we play. One that keeps up comes near to empty at times.
static double share_of_frames_waiting(const wj_graph *graph)
{
    double share = 0;
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_frame_ring *ring = &graph->vertices[i].instance->ring;
        const size_t written = ring->written, waiting = written - ring->read;
        if (waiting > 1)
            share = fmax(share, (double)waiting / (double)written);
    }
    return share;
}

static void call_back(simulation *self, const wj_ports *ports)
{
    wj_stats *stats = &self->findings.stats;
    for (size_t c = 0; c < ports->input_count; c++)
        self->inputs[c] =
            self->noise + (size_t)(fabsf(wj_random(2, stats->periods * WJ_MAX_PORTS + c)) * NOISE_FRAMES);
    const int64_t start_ns = wj_now_ns();
    wj_live_process(&self->live, ports);
    wj_live_after(&self->live);
    const int64_t took_ns = wj_now_ns() - start_ns; // both parts, since the core is not free sooner
    self->findings.worker_was_late = self->live.stats.worker_late > 0;
    wj_stats_count_period(stats, took_ns, 0, (double)took_ns / 1000 > self->findings.deadline_us);
}

static void keep_time(simulation *self, const wj_ports *ports, double duration_s)
{
    wj_findings *findings = &self->findings;
    const wj_stats *stats = &findings->stats;
    const double period_s = ports->frames / self->stage->graph->format.rate_hz;
    const uint64_t periods = (uint64_t)fmax(1, round(duration_s / period_s));
    const int64_t start_ns = wj_now_ns();
    double least_waiting = 1;
    findings->deadline_us = WJ_DEFAULT_DEADLINE * period_s * 1e6;
    for (int64_t due_ns = start_ns; stats->periods < periods && !findings->gave_up;) {
        const struct timespec due = {due_ns / WJ_NS_PER_S, due_ns % WJ_NS_PER_S};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        if (stats->periods >= periods * 3 / 4)
            findings->frames_behind = least_waiting =
                fmin(least_waiting, share_of_frames_waiting(self->stage->graph));
        call_back(self, ports);
        if (self->live.has_stopped || self->stage->frames.failed)
            return;
        findings->gave_up = stats->periods >= FEWEST_PERIODS && stats->late > stats->periods / 2 &&
                            wj_seconds_since(start_ns) > hopeless_after_s;
        // After an overrun the next period follows at once, so a device that is behind gets no rest.
        const int64_t now_ns = wj_now_ns();
        due_ns += (int64_t)(period_s * (double)WJ_NS_PER_S);
        due_ns = due_ns > now_ns ? due_ns : now_ns;
    }
}

static wj_status play(simulation *self, const wj_options *options, wj_error *error)
{
    wj_live *live = &self->live;
    wj_stage *stage = self->stage;
    wj_ports ports;
    WJ_TRY(make_ports(self, &ports, error));
    wj_announce_engine(options, &self->engine);
    wj_live_init(live, &self->engine, (wj_live_options){.deadline_ms = patience_ms});
    live->handover.offered = stage;
    wj_live_attach(live);
    WJ_TRY(wj_frame_lane_start(&stage->frames, stage->graph, error));

    // Only now, or the other threads would inherit it.
    self->findings.is_realtime = wj_set_priority(JACK_CLIENT_PRIORITY);
    keep_time(self, &ports, options->duration_s > 0 ? options->duration_s : DEFAULT_DURATION_S);
    wj_set_priority(0);

    WJ_TRY(wj_frame_lane_stop(&stage->frames, WJ_LANE_ABANDON, error));
    if (live->has_stopped)
        return (*error = live->error).status;
    WJ_TRY(wj_graph_check_silenced(self->stage->graph, error));
    WJ_TRY(self->engine.backend->wait(self->engine.backend, live->player.stream, error));
    return wj_print_verdict(&self->findings, stage->graph, options->json, error);
}

wj_status wj_bench_preset(const wj_options *options, wj_error *error)
{
    if (options->small || options->odd || options->server)
        return wj_fail(error, WJ_BAD_INPUT,
                       "--small, --odd and --server are for workloads, and not for a preset");
    wj_preset *preset = NULL;
    WJ_TRY(wj_load_preset(options, &preset, error));
    simulation *self = calloc(1, sizeof *self);
    if (!self || wj_choose_engine(options, &self->engine, error) != WJ_OK) {
        const wj_status status = self ? error->status : wj_out_of_memory(error);
        wj_preset_free(preset);
        free(self);
        return status;
    }
    wj_status status = build(self, options, preset, error);
    if (status == WJ_OK)
        status = play(self, options, error);
    wj_stage_free(self->stage);
    wj_engine_close(&self->engine);
    free(self);
    return status;
}
