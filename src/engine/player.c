#include "engine/player.h"

#include "base/machine.h"

enum { SPINS_PER_CHECK = 1 << 14 };
// How much longer than a period the device waits for the next. A server that is later than this has stopped.
static const double launch_timeout_s = 0.05;

// Of several commands with a node's coefficients, the newest has all that is needed.
WJ_REALTIME static void take_commands(wj_plan *plan, int64_t begin_ns, bool only_for_priming)
{
    wj_command_pass pass = wj_command_pass_start(&plan->commands, begin_ns);
    for (wj_command *command = NULL; (command = wj_command_pass_next(&pass));) {
        wj_delivery *delivery = &command->instance->delivery;
        if (only_for_priming && !command->is_for_priming)
            continue;
        command->is_taken = true;
        if (command->kind != WJ_COMMAND_COEFFICIENTS) {
            const bool is_new = command->serial > delivery->resets_taken;
            delivery->is_reset_due |= is_new || command->kind == WJ_COMMAND_RESET;
            if (is_new)
                delivery->resets_taken = command->serial;
        } else if (command->serial > delivery->taken_serial) {
            delivery->newest = command;
            delivery->taken_serial = command->serial;
        }
    }
}

WJ_REALTIME static wj_status reset(const wj_player *player, wj_instance *instance, wj_error *error)
{
    instance->ends_notes = true;
    return wj_store_reset(&instance->store, player->stream, error);
}

// Returns whether the last period had any.
WJ_REALTIME static bool count_sample_faults(wj_instance *instance)
{
    if (!instance->output || !*instance->outlet.sample_faults)
        return false;
    *instance->outlet.sample_faults = 0;
    instance->non_finite_periods++;
    return true;
}

void wj_count_last_faults(const wj_plan *plan)
{
    for (size_t i = 0; i < plan->instance_count; i++)
        count_sample_faults(plan->instances[i]);
}

WJ_REALTIME static wj_status apply_commands(const wj_player *player, wj_instance *instance, wj_error *error)
{
    const wj_backend *backend = instance->backend;
    const wj_command *newest = instance->delivery.newest;
    bool is_reset_due = instance->delivery.is_reset_due;
    instance->delivery.newest = NULL;
    instance->delivery.is_reset_due = false;
    // Whatever made a NaN may still be in the node's state.
    is_reset_due |= count_sample_faults(instance);
    if (newest)
        WJ_TRY(backend->copy(backend, player->stream, (char *)instance->coefficients + newest->offset,
                             newest->data, newest->bytes, error));
    return is_reset_due ? reset(player, instance, error) : WJ_OK;
}

WJ_REALTIME wj_status wj_player_begin(wj_player *player, int64_t begin_ns, wj_error *error)
{
    wj_plan *plan = player->plan, *plans[] = {plan, player->outgoing, player->upcoming};
    enum { PLANS = sizeof plans / sizeof(wj_plan *) };
    player->cursor = 0;
    if (wj_make_finite(plan->input, (size_t)plan->inputs * plan->format.period))
        plan->engine->bad_inputs++;
    for (size_t p = 0; p < PLANS; p++)
        if (plans[p])
            take_commands(plans[p], begin_ns, plans[p] == player->upcoming);
    for (size_t p = 0; p < PLANS; p++)
        for (size_t i = 0; plans[p] && i < plans[p]->instance_count; i++)
            WJ_TRY(apply_commands(player, plans[p]->instances[i], error));
    return WJ_OK;
}

// A device reads the commands where they lie, so their room is given back only when the period is done.
WJ_REALTIME static void release_commands(wj_player *player)
{
    wj_command_queue_release(&player->plan->commands);
    if (player->outgoing)
        wj_command_queue_release(&player->outgoing->commands);
    if (player->upcoming)
        wj_command_queue_release(&player->upcoming->commands);
}

WJ_REALTIME static wj_status poll_awaited(wj_player *player, wj_error *error)
{
    bool is_done = false;
    if (player->awaited)
        WJ_TRY(player->awaited->poll(player->awaited, &is_done, error));
    if (is_done)
        player->awaited = NULL;
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_advance(wj_player *player, bool *ready, wj_error *error)
{
    *ready = false;
    WJ_TRY(poll_awaited(player, error));
    while (!player->awaited && player->cursor < player->program->segment_count) {
        const wj_segment *segment = &player->program->segments[player->cursor++];
        WJ_TRY(segment->backend->submit(segment->backend, segment, &player->position, error));
        player->awaited = segment->backend;
        WJ_TRY(poll_awaited(player, error));
    }
    *ready = !player->awaited;
    if (*ready)
        release_commands(player);
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_finish(wj_player *player, wj_error *error)
{
    const wj_plan *plan = player->plan;
    WJ_TRY(wj_cpu_backend.submit(&wj_cpu_backend, &player->program->host_after, &player->position, error));
    wj_frame_rings_announce(plan->engine);
    plan->engine->host_clock++;
    player->position.frames_played += plan->format.period;
    player->position.frames_missed = 0;
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_abandon(wj_player *player, bool *is_idle, wj_error *error)
{
    WJ_TRY(poll_awaited(player, error));
    *is_idle = !player->awaited;
    if (*is_idle)
        release_commands(player);
    return WJ_OK;
}

WJ_REALTIME wj_status wj_player_launch_ahead(wj_player *player, wj_error *error)
{
    const wj_plan *plan = player->plan;
    const wj_backend *backend = plan->engine->backend;
    if (!plan->engine->launches_ahead)
        return WJ_OK;
    if (!player->program->uses_device)
        return backend->device->cancel_launch(backend, error);
    return backend->device->launch_ahead(
        backend, plan->format.period / plan->format.rate_hz + launch_timeout_s, error);
}

WJ_REALTIME wj_status wj_player_reset(wj_player *player, wj_error *error)
{
    for (size_t i = 0; i < player->plan->instance_count; i++) {
        wj_instance *instance = player->plan->instances[i];
        if (instance->plugin->input == WJ_PORT_SIGNAL || (instance->output && instance->node.on_device))
            WJ_TRY(reset(player, instance, error));
    }
    return WJ_OK;
}

wj_status wj_player_play(wj_player *player, wj_error *error)
{
    WJ_TRY(wj_player_begin(player, WJ_AT_ONCE, error));
    bool ready = false;
    for (unsigned spins = 1;; spins++) {
        WJ_TRY(wj_player_advance(player, &ready, error));
        if (ready)
            return wj_player_finish(player, error);
        if (spins % SPINS_PER_CHECK == 0)
            WJ_TRY(player->awaited->device->check(player->awaited, error));
        wj_relax();
    }
}
