#include "control/ramp_player.h"

#include "base/clock.h"
#include "base/message.h"

#include <math.h>

enum { REPORT_MS = 50 };

// Ramps go by the graph's clock, so that they and its timelines agree on which timed values have come due.
static int64_t now_of(const wj_osc *osc)
{
    return osc->render_ns ? osc->render_ns : osc->graph ? osc->graph->now_ns : wj_now_ns();
}

static int64_t time_of(const wj_call *call)
{
    return call->due_ns == WJ_AT_ONCE ? now_of(call->osc) : call->due_ns;
}

// `call` is the one that ends the ramp, or NULL for an ordinary step.
static wj_status set_numbers(wj_osc *osc, const wj_value_ramp *ramp, const wj_call *call, wj_error *error)
{
    const int64_t due_ns = call ? call->due_ns : WJ_AT_ONCE;
    osc->changes++;
    WJ_TRY(wj_deferred_update_value(osc->deferred, ramp->address, ramp->numbers, ramp->count, error));
    if (!ramp->target.value) {
        if (!call)
            wj_timed_number_set_as_of(osc->host.volume_db, ramp->numbers[0], osc->graph->now_ns);
        else
            wj_timed_number_set(osc->host.volume_db, ramp->numbers[0], due_ns);
        return WJ_OK;
    }
    wj_graph_quieten_outgoing(osc->graph, ramp->address + 1, &ramp->target, ramp->numbers, ramp->count,
                              due_ns);
    return wj_graph_set(osc->graph, &ramp->target, ramp->numbers, ramp->count, due_ns, &(wj_outcome){0},
                        error);
}

static void report(wj_osc *osc, const wj_value_ramp *ramp)
{
    if (ramp->target.value)
        wj_feedback_send_change(wj_osc_feedback(osc, NULL), ramp->address, &ramp->target);
    else
        wj_feedback_send_volume(wj_osc_feedback(osc, NULL), osc->host.volume_db->latest);
}

void wj_osc_move_ramps(wj_osc *osc)
{
    wj_graph_begin_changes(osc->graph);
    const int64_t now_ns = now_of(osc);
    for (wj_value_ramp *ramp = osc->ramps.first; ramp; ramp = ramp->next) {
        wj_error error;
        if (!wj_ramp_covers(ramp, &ramp->target, now_ns))
            continue;
        wj_ramp_evaluate(ramp, now_ns);
        if (set_numbers(osc, ramp, NULL, &error) != WJ_OK) {
            wj_log("warning: the ramp of %s has stopped: %s", ramp->address, error.message);
            ramp->stop_ns = now_ns;
        }
        if (now_ns >= ramp->end_ns || now_ns - ramp->reported_ns >= REPORT_MS * WJ_NS_PER_MS) {
            ramp->reported_ns = now_ns;
            report(osc, ramp);
        }
    }
    wj_ramps_prune(&osc->ramps, now_ns);
}

// Each ramp's value is first set to where it will be at the call's time, so that a new ramp can start there.
wj_status wj_call_end_ramps(wj_call *call, const wj_target *target)
{
    const int64_t time_ns = time_of(call);
    for (wj_value_ramp *ramp = call->osc->ramps.first; ramp; ramp = ramp->next) {
        if (!wj_ramp_covers(ramp, target, time_ns) ||
            wj_deferred_has_later_value(call->bundle, ramp->address))
            continue;
        ramp->stop_ns = time_ns;
        wj_ramp_evaluate(ramp, time_ns);
        WJ_TRY(set_numbers(call->osc, ramp, call, &call->error));
        if (ramp->count > 1 && target->is_part)
            report(call->osc, ramp); // its other channels stop too
    }
    return WJ_OK;
}

// Whether a value or a ramp that would end this ramp is there already: one that came while the call's bundle
// waited, or one with a later time tag. That is at most 20 ms away, so the ramp would hardly have begun.
static bool is_overtaken(const wj_call *call, const char *address, const wj_target *target)
{
    const wj_osc *osc = call->osc;
    const int64_t start_ns = wj_later_of(call->due_ns, wj_now_ns());
    if (osc->render_ns)
        return false;
    for (const wj_value_ramp *ramp = osc->ramps.first; ramp; ramp = ramp->next)
        if (ramp->start_ns > start_ns && wj_ramp_covers(ramp, target, ramp->start_ns))
            return true;
    return wj_deferred_has_later_value(call->bundle, address) ||
           (target->value
                ? wj_timeline_sets_later(&osc->graph->vertices[target->node].timeline, target, start_ns)
                : osc->host.volume_db->latest_ns > start_ns);
}

static wj_status find_numbers(wj_call *call, const wj_target *target, const double **numbers, size_t *count)
{
    *numbers = &call->osc->host.volume_db->latest;
    *count = 1;
    return target->value ? wj_graph_get(call->osc->graph, target, numbers, count, &call->error) : WJ_OK;
}

wj_status wj_call_rebase_ramps(wj_call *call, const wj_target *target)
{
    for (wj_value_ramp *ramp = call->osc->ramps.first; ramp; ramp = ramp->next) {
        const double *from = NULL;
        size_t count = 0;
        if (ramp->start_ns <= time_of(call) || !wj_ramp_covers(ramp, target, ramp->start_ns))
            continue;
        WJ_TRY(find_numbers(call, &ramp->target, &from, &count));
        wj_ramp_start_from(ramp, from);
    }
    return WJ_OK;
}

static wj_status start_ramp(wj_call *call, const char *address, const wj_target *target, double goal,
                            double seconds)
{
    wj_osc *osc = call->osc;
    const double *from = NULL;
    size_t count = 0;
    WJ_TRY(wj_call_end_ramps(call, target));
    WJ_TRY(find_numbers(call, target, &from, &count));
    if (!call->bundle)
        WJ_TRY(wj_deferred_record_value(osc->deferred, address, from, count, &call->error));
    return wj_ramps_add(&osc->ramps, address, target, from, count, goal, time_of(call), seconds,
                        &call->error);
}

wj_status wj_call_ramp(wj_call *call)
{
    wj_osc *osc = call->osc;
    const wj_message *message = call->message;
    const double *numbers = message->numbers_after_text;
    char address[WJ_MAX_ADDRESS_LENGTH + 1];
    wj_target target;
    if (!numbers || message->count != 3 || !isfinite(numbers[0]))
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "it takes an address, a finite value and a time in seconds");
    if (!(numbers[1] >= 0 && numbers[1] <= WJ_LONGEST_RAMP_S))
        return wj_fail(&call->error, WJ_BAD_INPUT, "a ramp takes 0 to %d seconds, not %g", WJ_LONGEST_RAMP_S,
                       numbers[1]);
    if (snprintf(address, sizeof address, "/%s", message->text + (message->text[0] == '/')) >=
        (int)sizeof address)
        return wj_fail(&call->error, WJ_BAD_INPUT, "an address has at most %d characters",
                       WJ_MAX_ADDRESS_LENGTH);
    WJ_TRY(wj_ramp_find_target(osc->graph, address, &target, &call->error));
    wj_call_foresee(call, &target);
    if (call->is_dry_run)
        return WJ_OK;
    if (!is_overtaken(call, address, &target))
        WJ_TRY(start_ramp(call, address, &target, numbers[0], numbers[1]));
    wj_call_done(call, &call->sender);
    return WJ_OK;
}
