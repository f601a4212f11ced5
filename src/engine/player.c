#include "engine/player.h"

#include "base/clock.h"
#include "base/machine.h"

#include <string.h>

enum { SPINS_PER_CHECK = 1 << 14 };

WJ_REALTIME static wj_status run_errands(const wj_player *player, wj_instance *instance, unsigned errands,
                                         wj_error *error)
{
    // Whatever made a NaN may still be in the node's state.
    if (instance->output && *instance->outlet.poisoned) {
        *instance->outlet.poisoned = 0;
        instance->poisonings++;
        errands |= WJ_RESET;
    }
    if (errands & WJ_NEW_COEFFICIENTS)
        WJ_TRY(instance->backend->copy(player->stream, instance->coefficients, instance->staged,
                                       instance->staged_bytes, error));
    return errands & WJ_RESET ? wj_store_reset(&instance->store, player->stream, error) : WJ_OK;
}

WJ_REALTIME static wj_status take_mail(wj_player *player, wj_graph *graph, wj_graph **taken, wj_error *error)
{
    const bool has_mail =
        graph->mail == WJ_MAIL_POSTED && wj_now_ns() >= graph->due_ns &&
        atomic_compare_exchange_strong(&graph->mail, &(wj_mail){WJ_MAIL_POSTED}, WJ_MAIL_TAKEN);
    *taken = has_mail ? graph : NULL;
    for (const wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++)
        WJ_TRY(run_errands(player, vertex->instance, has_mail ? vertex->posted : 0, error));
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_begin(wj_player *player, wj_error *error)
{
    wj_graph *graph = player->graph;
    const wj_graph *primed = player->primed;
    player->cursor = 0;
    player->primed = NULL;
    if (wj_make_finite(graph->input, (size_t)graph->preset->inputs * graph->format.period))
        graph->engine->bad_inputs++;
    for (size_t i = 0; primed && i < primed->preset->node_count; i++)
        if (primed->vertices[i].is_primed)
            WJ_TRY(run_errands(player, primed->vertices[i].instance, WJ_NEW_COEFFICIENTS, error));
    if (player->outgoing)
        WJ_TRY(take_mail(player, player->outgoing, &player->mail[1], error));
    return take_mail(player, graph, &player->mail[0], error);
}

WJ_REALTIME static bool device_is_done(wj_player *player)
{
    if (player->awaits_device && __atomic_load_n(player->graph->engine->device_done, __ATOMIC_ACQUIRE))
        player->awaits_device = false;
    return !player->awaits_device;
}

WJ_REALTIME static void return_mail(wj_player *player)
{
    for (size_t i = 0; i < 2; i++) {
        if (player->mail[i])
            player->mail[i]->mail = WJ_MAIL_EMPTY;
        player->mail[i] = NULL;
    }
}

WJ_REALTIME bool wj_player_abandon(wj_player *player)
{
    if (!device_is_done(player))
        return false;
    return_mail(player);
    return true;
}

// Live, a node that fails is silenced and the rest plays on. It is not bypassed, since it may be a crossover.
WJ_REALTIME static wj_status run_step(const wj_step *step, wj_error *error)
{
    wj_instance *instance = step->instance;
    if (!instance || instance->node.offline)
        return wj_step_run(step, NULL, error);
    if (!instance->is_silenced && wj_step_run(step, NULL, error) != WJ_OK) {
        instance->error = *error;
        instance->is_silenced = true;
        error->status = WJ_OK;
        error->message[0] = '\0';
    }
    if (instance->is_silenced && instance->output && step->kind == WJ_STEP_PROCESS)
        memset(instance->output, 0,
               (size_t)instance->node.out_channels * instance->node.period * sizeof(float));
    return WJ_OK;
}

WJ_REALTIME static wj_status run_on_host(const wj_player *player, const wj_segment *segment, wj_error *error)
{
    for (size_t i = 0; i < segment->count; i++) {
        wj_step step = segment->steps[i];
        if (step.instance)
            step.block.frames_missed = player->frames_missed;
        if (step.instance && player->end_frame) {
            const uint64_t end = player->end_frame + step.block.latency_frames;
            const uint64_t left = end > player->frames_played ? end - player->frames_played : 0;
            step.block.frames_in_stream = left < step.block.frames ? (uint32_t)left : step.block.frames;
            if (wj_makes_frames_from_signal(step.instance->plugin))
                step.block.frames = step.block.frames_in_stream;
        }
        WJ_TRY(run_step(&step, error));
    }
    return WJ_OK;
}

WJ_REALTIME static wj_status launch(wj_player *player, const wj_segment *segment, wj_error *error)
{
    const wj_engine *engine = player->graph->engine;
    const wj_program *program = player->program;
    __atomic_store_n(engine->device_done, 0, __ATOMIC_SEQ_CST);
    WJ_TRY(engine->backend->replay(player->stream, segment->recording, error));
    player->awaits_device = true;
    if (segment == program->last_on_device)
        WJ_TRY(engine->backend->replay(player->stream, program->device_after.recording, error));
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_advance(wj_player *player, bool *ready, wj_error *error)
{
    *ready = false;
    while (device_is_done(player)) {
        if (player->cursor == player->program->segment_count) {
            return_mail(player);
            *ready = true;
            break;
        }
        const wj_segment *segment = &player->program->segments[player->cursor++];
        WJ_TRY(segment->recording ? launch(player, segment, error) : run_on_host(player, segment, error));
    }
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_finish(wj_player *player, wj_error *error)
{
    wj_graph *graph = player->graph;
    WJ_TRY(run_on_host(player, &player->program->host_after, error));
    wj_frame_rings_announce(graph->engine);
    graph->engine->host_clock++;
    player->frames_played += graph->format.period;
    player->frames_missed = 0;
    return WJ_OK;
}

wj_status wj_player_play(wj_player *player, wj_error *error)
{
    WJ_TRY(wj_player_begin(player, error));
    bool ready = false;
    for (unsigned spins = 1;; spins++) {
        WJ_TRY(wj_player_advance(player, &ready, error));
        if (ready)
            return wj_player_finish(player, error);
        if (spins % SPINS_PER_CHECK == 0)
            WJ_TRY(player->graph->engine->backend->check(player->stream, error));
        wj_relax();
    }
}

WJ_REALTIME wj_status wj_player_reset(wj_player *player, wj_error *error)
{
    const wj_graph *graph = player->graph;
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_instance *instance = graph->vertices[i].instance;
        if (instance->plugin->input == WJ_PORT_SIGNAL || (instance->output && instance->node.on_device))
            WJ_TRY(wj_store_reset(&instance->store, player->stream, error));
    }
    return WJ_OK;
}
