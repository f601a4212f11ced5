// One run of a plugin, through the engine that users get.
#include "cli/validate/validate.h"

#include "base/clock.h"
#include "dsp/random.h"
#include "engine/frame_lane.h"
#include "engine/post.h"
#include "engine/values.h"

#include <stdlib.h>
#include <string.h>

enum {
    TRIAL_FRAMES = 3 * WJ_TRIAL_STEP_FRAMES,
    KEPT_CHANNELS = 256,
    KEPT_FRAMES = 256,
    KEPT_FRAME_BYTES = 16 << 20
};

static wj_trial_result *probed;
static size_t probed_frames;
static atomic_bool probe_is_full;

static wj_status configure_probe(wj_node *node, const wj_value *values)
{
    (void)values;
    probed->element = node->in_shape->element;
    probed->data = malloc(KEPT_FRAME_BYTES);
    probed_frames = 0;
    return probed->data ? WJ_OK : wj_out_of_memory(node->error);
}

static wj_status keep_frames(wj_node *node, const wj_batch *batch)
{
    const wj_shape *shape = node->in_shape;
    for (size_t i = 0; i < batch->count && !probe_is_full; i++) {
        const size_t whole = wj_shape_bytes(shape), room = KEPT_FRAME_BYTES - probed->bytes;
        const size_t used = shape->columns ? whole / shape->axes[0].count * batch->details[i].rows : whole;
        const size_t bytes = used < room ? used : room;
        float *kept =
            memcpy((char *)probed->data + probed->bytes, (const char *)batch->data + i * whole, bytes);
        if (probed->element != WJ_INT64)
            probed->sample_faults |= wj_make_finite(kept, bytes / sizeof *kept);
        probed->bytes += bytes;
        probe_is_full = bytes == room || ++probed_frames == KEPT_FRAMES;
    }
    return probe_is_full ? wj_fail(node->error, WJ_FAILED, "enough") : WJ_OK; // which ends the lane
}

const wj_plugin wj_probe_plugin = {.name = "validate-probe",
                                   .input = WJ_PORT_FRAMES,
                                   .params = (const wj_param[]){{0}},
                                   .cpu = &(const wj_half){.size = sizeof(wj_half), .consume = keep_frames},
                                   .configure = configure_probe};

// The frame lane takes a change between any two batches, so only a signal node's can be compared.
static wj_status interfere(const wj_trial *trial, wj_graph *graph, uint64_t frame, wj_error *error)
{
    const wj_node_spec *spec = &graph->preset->nodes[trial->node];
    wj_target target;
    if (frame == WJ_TRIAL_STEP_FRAMES && trial->live_address && wj_is_in_signal_lane(spec->plugin)) {
        WJ_TRY(wj_preset_resolve(graph->preset, trial->live_address, &target, error));
        WJ_TRY(wj_graph_set(graph, &target, &trial->later, 1, WJ_AT_ONCE, &(wj_outcome){0}, error));
    }
    if (frame == 2 * (uint64_t)WJ_TRIAL_STEP_FRAMES && spec->plugin->output == WJ_PORT_SIGNAL)
        WJ_TRY(wj_graph_reset_node(graph, trial->node, WJ_AT_ONCE, error));
    wj_graph_post(graph);
    return WJ_OK;
}

static wj_status play_period(wj_player *player, size_t channels, wj_trial_result *result, wj_error *error)
{
    const wj_plan *plan = player->plan;
    const size_t period = plan->format.period, start = player->position.frames_played;
    for (size_t c = 0; c < plan->inputs; c++)
        for (size_t i = 0; i < period; i++)
            plan->input[c * period + i] = wj_random(c, start + i);
    // NVIDIA's driver allocates as it launches.
    wj_count_allocations(plan->engine->backend->is_device ? NULL : &result->allocations);
    const wj_status status = wj_player_play(player, error);
    wj_count_allocations(NULL);
    for (size_t c = 0; c < channels; c++)
        memcpy((float *)result->data + c * TRIAL_FRAMES + start, plan->output + c * period,
               period * sizeof(float));
    return status;
}

static wj_status play(const wj_trial *trial, wj_graph *graph, wj_trial_result *result, wj_error *error)
{
    const wj_instance *instance = graph->vertices[trial->node].instance;
    const size_t channels = graph->output.channels < KEPT_CHANNELS ? graph->output.channels : KEPT_CHANNELS;
    if (channels > 0) {
        result->bytes = channels * TRIAL_FRAMES * sizeof(float);
        result->data = malloc(result->bytes);
        result->input_power = instance->node.in_channels > 0 ? 1.0 / 3 : 0;
        if (!result->data)
            return wj_out_of_memory(error);
    }
    wj_player player = wj_player_of(&graph->plan);
    player.position.end_frame = TRIAL_FRAMES;
    WJ_TRY(wj_engine_attach(graph->engine, WJ_ROLE_SIGNAL, &player.stream, error));
    while (wj_graph_has_signal_lane(graph) && player.position.frames_played < TRIAL_FRAMES) {
        WJ_TRY(interfere(trial, graph, player.position.frames_played, error));
        for (size_t i = 0;
             !instance->node.on_device && i < (size_t)instance->node.out_channels * instance->node.period;
             i++)
            instance->output[i] = NAN; // which stays wherever the plugin writes nothing
        WJ_TRY(play_period(&player, channels, result, error));
        if (channels > 0)
            result->sample_faults |= *instance->outlet.sample_faults;
    }
    return graph->engine->backend->wait(graph->engine->backend, player.stream, error);
}

static wj_status run_lanes(const wj_trial *trial, wj_graph *graph, wj_trial_result *result, wj_error *error)
{
    wj_frame_lane lane = {0};
    graph->engine->lossless = true;
    WJ_TRY(wj_frame_lane_start(&lane, graph, error));
    if (play(trial, graph, result, error) != WJ_OK) {
        (void)wj_frame_lane_stop(&lane, WJ_LANE_ABANDON, &(wj_error){0});
        return error->status;
    }
    while (lane.open_sources > 0 && !lane.failed)
        wj_sleep_us(1000);
    wj_error failure = {0};
    if (wj_frame_lane_stop(&lane, WJ_LANE_FINISH, &failure) != WJ_OK && !probe_is_full)
        *error = failure;
    WJ_TRY(error->status);
    return lane.stream ? graph->engine->backend->wait(graph->engine->backend, lane.stream, error) : WJ_OK;
}

wj_status wj_run_trial(const wj_trial *trial, wj_engine *engine, uint32_t period, wj_trial_result *result,
                       wj_error *error)
{
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    *result = (wj_trial_result){0};
    probed = result;
    probe_is_full = false;
    engine->is_quiet = true; // or each warning would come in every run
    WJ_TRY(wj_preset_load(&trial->source, &preset, error));
    wj_error overrun = {0};
    preset->nodes[trial->node].plugin = wj_watch_derive(preset->nodes[trial->node].plugin, &overrun);
    wj_status status = wj_build_here(engine, preset, (wj_format){48000, period, true}, &graph, error);
    if (status == WJ_OK)
        status = run_lanes(trial, graph, result, error);
    wj_graph_free(graph);
    return overrun.status == WJ_OK ? status : (*error = overrun).status;
}
