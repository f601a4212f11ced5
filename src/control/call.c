#include "control/call.h"

#include "base/message.h"

#include <math.h>

enum { LOGGED_REFUSALS_PER_S = 5 };

wj_status wj_call_is_press(wj_call *call, bool *is_press)
{
    const wj_message *message = call->message;
    if (!message->numbers || (message->count > 0 && !isfinite(message->numbers[0])))
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes a number, or no argument");
    *is_press = message->count == 0 || message->numbers[0] != 0;
    return WJ_OK;
}

// See deferred.h.
static bool needs_second_graph(const wj_call *call, wj_request_kind kind)
{
    if (call->has_own_time)
        return false;
    const bool is_prepared = call->bundle ? call->bundle->is_for_prepare : call->has_prepare;
    if (is_prepared && !call->has_cue)
        return kind != WJ_REQUEST_GO;
    return kind != WJ_REQUEST_PREPARE && (call->bundle || (call->builds > 0 && kind != WJ_REQUEST_CHANGE));
}

wj_status wj_call_request(wj_call *call, wj_request *request)
{
    const wj_osc *osc = call->osc;
    if (osc->render_ns)
        return wj_fail(&call->error, WJ_BAD_INPUT, "a render cannot change a fixed key; give it with --set");
    request->sender = call->sender;
    request->is_from_midi = wj_peer_is_nobody(&call->sender);
    snprintf(request->address, sizeof request->address, "%s", call->message->address);
    request->continues_bundle = call->bundle;
    request->due_ns = call->due_ns;
    call->has_immediate_effect = true;
    if (!call->is_dry_run)
        return wj_osc_request(call->osc, request, &call->error);
    if (request->kind == WJ_REQUEST_SAVE)
        return WJ_OK;
    if (needs_second_graph(call, request->kind))
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "a bundle can start only one graph, since a second could fail once the first plays; "
                       "send this after the /host/done of the other");
    // The bundle's values do not wait for a scene that it only prepares for later.
    if (!call->bundle || request->kind != WJ_REQUEST_PREPARE) {
        call->builds++;
        call->has_scene_command |= request->kind != WJ_REQUEST_CHANGE;
        call->has_prepare |= request->kind == WJ_REQUEST_PREPARE;
        call->has_cue |= request->kind == WJ_REQUEST_GO;
        if (call->request)
            *call->request = *request;
    }
    if (!call->bundle)
        return WJ_OK;
    return osc->host.check(osc->host.context, osc->graph->preset, request, &call->error);
}

wj_status wj_call_check_question(wj_call *call)
{
    if (call->osc->render_ns && call->message->count == 0)
        return wj_fail(&call->error, WJ_BAD_INPUT, "it has no value, and a render answers no questions");
    return WJ_OK;
}

void wj_call_foresee(const wj_call *call, const wj_target *target)
{
    if (call->is_dry_run && target->value && call->osc->host.foresee)
        call->osc->host.foresee(call->osc->host.context, target);
}

void wj_call_done(const wj_call *call, const wj_peer *to)
{
    if (!call->is_dry_run)
        wj_send_text(wj_osc_feedback(call->osc, to).to, "/host/done", call->message->address, NULL);
}

void wj_call_log_refusal(const wj_call *call, const char *what, const char *reason)
{
    wj_osc *osc = call->osc;
    if (wj_seconds_since(osc->refusals_since_ns) >= 1) {
        osc->refusals_since_ns = wj_now_ns();
        osc->refusals_logged = 0;
    }
    if (osc->refusals_logged++ < LOGGED_REFUSALS_PER_S)
        wj_log("refused %s from %s: %s", what,
               wj_peer_is_nobody(&call->sender) ? "MIDI" : wj_peer_say(&call->sender).text, reason);
}
