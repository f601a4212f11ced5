#include "control/live_keys.h"

#include "base/message.h"
#include "control/ramp_player.h"

// After a deferred bundle has set a key: sets again the channels that were set while the bundle waited,
// because those values are newer.
static void restore_later_values(wj_osc *osc, const wj_deferred_bundle *bundle, const wj_value *key)
{
    const char *address = NULL;
    json_t *list = NULL;
    json_object_foreach (bundle->later_values, address, list) {
        wj_target target;
        wj_error error;
        if (wj_preset_resolve(osc->graph->preset, address + 1, &target, &error) != WJ_OK ||
            target.value != key)
            continue;
        if (wj_graph_set(osc->graph, &target, wj_deferred_numbers(list), json_array_size(list), WJ_AT_ONCE,
                         &(wj_outcome){0}, &error) != WJ_OK)
            wj_log("warning: %s, which was set while a bundle waited, was lost: %s", address, error.message);
    }
}

// One edge of a narrow band pushes the other away.
static void send_other_held_keys(wj_osc *osc, const wj_target *target, uint32_t rows)
{
    const wj_preset *preset = osc->graph->preset;
    for (size_t row = 0; row < WJ_MAX_HELD_ROWS; row++) {
        if (!(rows & 1U << row) || row == target->row)
            continue;
        const wj_target other = wj_preset_target(preset, target->node, row);
        char address[WJ_MAX_ADDRESS_LENGTH + 1];
        snprintf(address, sizeof address, "/%s/%s", preset->nodes[other.node].name, other.param->name);
        wj_feedback_send_change(wj_osc_feedback(osc, NULL), address, &other);
    }
}

wj_status wj_call_set_live(wj_call *call, const char *address, const wj_target *target, const double *numbers,
                           bool is_exact)
{
    wj_osc *osc = call->osc;
    wj_outcome outcome;
    wj_call_foresee(call, target);
    if (call->is_dry_run)
        return wj_target_check_numbers(target, numbers, call->message->count, &call->error);
    WJ_TRY(wj_call_end_ramps(call, target));
    if (!call->bundle && !wj_param_is_trigger(target->param))
        WJ_TRY(wj_deferred_record_value(osc->deferred, address, numbers, call->message->count, &call->error));
    WJ_TRY(wj_graph_set(osc->graph, target, numbers, call->message->count, call->due_ns, &outcome,
                        &call->error));
    WJ_TRY(wj_call_rebase_ramps(call, target));
    if (call->bundle) // deferred values belong to the new scene, so the outgoing one is left alone
        restore_later_values(osc, call->bundle, target->value);
    else
        wj_graph_quieten_outgoing(osc->graph, address + 1, target, numbers, call->message->count,
                                  call->due_ns);
    osc->changes += outcome.changed;
    // A clamped value is sent back to its sender too. A fader's position is not, since it is always rounded.
    const bool differs = outcome.clamped && is_exact;
    if (outcome.changed || differs)
        wj_feedback_send_change(differs ? wj_osc_feedback(osc, NULL) : wj_call_feedback(call), address,
                                target);
    if (outcome.changed)
        send_other_held_keys(osc, target, outcome.held_rows);
    return WJ_OK;
}
