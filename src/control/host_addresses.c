#include "control/host_addresses.h"

#include "base/message.h"
#include "control/learn.h"
#include "control/ramp_player.h"
#include "preset/commands.h"

#include <stdlib.h>
#include <string.h>

static const double max_fade_ms = 60000;

// Call this before setting the mute or the volume. `is_latest` is false if the message comes from a deferred
// bundle and a newer value was set meanwhile. A message that was not deferred is recorded as such a newer
// value.
static wj_status check_latest(wj_call *call, const char *address, double number, bool *is_latest)
{
    *is_latest = !wj_deferred_has_later_value(call->bundle, address);
    return call->bundle ? WJ_OK
                        : wj_deferred_record_value(call->osc->deferred, address, &number, 1, &call->error);
}

// The optional argument of a trigger, or 0. A 1 counts as no argument, since that is what a button sends.
static double argument_of(const wj_call *call)
{
    return call->message->count == 0 || call->message->numbers[0] == 1 ? 0 : call->message->numbers[0];
}

static wj_status on_status(wj_call *call)
{
    const wj_osc_host *host = &call->osc->host;
    if (call->is_dry_run)
        return WJ_OK;
    json_t *status = host->status(host->context);
    char *text = json_dumps(status, JSON_REAL_PRECISION(6));
    json_decref(status);
    if (!text)
        return wj_out_of_memory(&call->error);
    wj_send_text(wj_call_sender(call), call->message->address, text, NULL);
    free(text);
    return WJ_OK;
}

static wj_status on_quit(wj_call *call)
{
    call->has_immediate_effect = true;
    if (!call->is_dry_run)
        call->osc->host.quit(call->osc->host.context);
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

// The subscriber is the sender's host, on the port in the argument if there is one.
static wj_status find_subscriber(wj_call *call, wj_peer *subscriber)
{
    const double port = argument_of(call);
    *subscriber = call->sender;
    if (port < 0 || port > 65535 || port != floor(port))
        return wj_fail(&call->error, WJ_BAD_INPUT, "%g is not a port", port);
    if (port > 0 && !subscriber->connection_id) {
        wj_peer_set_port(subscriber, (int)port);
        if (subscriber->address.ss_family != call->osc->local.address.ss_family)
            wj_peer_choose_loopback(subscriber);
    }
    if (wj_osc_is_own_port(call->osc, subscriber))
        return wj_fail(&call->error, WJ_BAD_INPUT, "%g is warpjack's own port", port);
    return WJ_OK;
}

static wj_status on_subscribe(wj_call *call)
{
    wj_osc *osc = call->osc;
    wj_peer subscriber;
    WJ_TRY(find_subscriber(call, &subscriber));
    if (call->is_dry_run)
        return WJ_OK;
    wj_osc_probe_subscribers(osc);
    WJ_TRY(wj_outbox_subscribe(&osc->outbox, &subscriber, &call->sender, &call->error));
    wj_osc_send_all(osc, &subscriber);
    wj_call_done(call, &subscriber);
    return WJ_OK;
}

static wj_status on_unsubscribe(wj_call *call)
{
    wj_peer subscriber;
    WJ_TRY(find_subscriber(call, &subscriber));
    if (!call->is_dry_run && !wj_outbox_unsubscribe(&call->osc->outbox, &subscriber))
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s is not a subscriber", wj_peer_say(&subscriber).text);
    wj_call_done(call, &subscriber);
    return WJ_OK;
}

// Returns whether the number changed.
static bool set_number(const wj_call *call, wj_timed_number *number, double value)
{
    const double before = number->latest;
    wj_timed_number_set(number, value, call->due_ns);
    return number->latest != before;
}

static wj_status on_mute(wj_call *call)
{
    wj_osc *osc = call->osc;
    bool is_on = false, is_latest = true;
    WJ_TRY(wj_call_is_press(call, &is_on));
    WJ_TRY(wj_call_check_question(call));
    if (call->is_dry_run)
        return WJ_OK;
    if (call->message->count == 0) {
        wj_send_switch(wj_call_sender(call), call->message->address, osc->host.mute->latest != 0);
        return WJ_OK;
    }
    WJ_TRY(check_latest(call, "/host/mute", is_on, &is_latest));
    if (is_latest && set_number(call, osc->host.mute, is_on)) {
        osc->changes++;
        wj_feedback_send_mute(wj_call_feedback(call), is_on);
    }
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

wj_status wj_call_volume(wj_call *call, const wj_fader *fader)
{
    wj_osc *osc = call->osc;
    const wj_message *message = call->message;
    if (!message->numbers || message->count > 1 || (message->count == 1 && !isfinite(message->numbers[0])))
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes one finite number");
    WJ_TRY(wj_call_check_question(call));
    if (call->is_dry_run)
        return WJ_OK;
    if (message->count == 0) {
        const double level_db = osc->host.volume_db->latest;
        wj_send_number(wj_call_sender(call), message->address,
                       fader ? wj_fader_to_position(fader, level_db) : level_db);
        return WJ_OK;
    }
    const double asked_db = fader ? wj_fader_to_value(fader, message->numbers[0]) : message->numbers[0];
    const double level_db = fmin(fmax(asked_db, wj_volume_param.min), wj_volume_param.max);
    bool is_latest = true;
    WJ_TRY(check_latest(call, "/host/volume_db", level_db, &is_latest));
    const wj_target target = wj_volume_target();
    if (is_latest)
        WJ_TRY(wj_call_end_ramps(call, &target));
    const bool has_changed = is_latest && set_number(call, osc->host.volume_db, level_db);
    if (is_latest)
        WJ_TRY(wj_call_rebase_ramps(call, &target));
    osc->changes += has_changed;
    if (has_changed || (is_latest && level_db != asked_db))
        wj_feedback_send_volume(level_db == asked_db ? wj_call_feedback(call) : wj_osc_feedback(osc, NULL),
                                level_db);
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

static wj_status on_volume(wj_call *call)
{
    return wj_call_volume(call, NULL);
}

static wj_status request_preset(wj_call *call, wj_request_kind kind)
{
    wj_request request = {.kind = kind};
    const char *name = call->message->text;
    if (!name || !*name || strlen(name) >= sizeof request.text)
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes the name of a preset");
    memcpy(request.text, name, strlen(name));
    return wj_call_request(call, &request);
}

static wj_status on_load(wj_call *call)
{
    return request_preset(call, WJ_REQUEST_LOAD);
}

static wj_status on_prepare(wj_call *call)
{
    return request_preset(call, WJ_REQUEST_PREPARE);
}

static wj_status on_go(wj_call *call)
{
    const double fade_ms = argument_of(call);
    if (fade_ms < 0 || fade_ms > max_fade_ms)
        return wj_fail(&call->error, WJ_BAD_INPUT, "a fade takes up to %.0f ms, not %g", max_fade_ms,
                       fade_ms);
    return wj_call_request(call, &(wj_request){.kind = WJ_REQUEST_GO, .fade_ms = fade_ms});
}

static wj_status on_reload(wj_call *call)
{
    return wj_call_request(call, &(wj_request){.kind = WJ_REQUEST_RELOAD});
}

static wj_status on_save(wj_call *call)
{
    return wj_call_request(call, &(wj_request){.kind = WJ_REQUEST_SAVE});
}

wj_status wj_call_host(wj_call *call, const char *address)
{
    static wj_status (*const handlers[WJ_HOST_COMMANDS])(wj_call *) = {
        [WJ_HOST_MUTE] = on_mute,           [WJ_HOST_VOLUME] = on_volume,
        [WJ_HOST_RAMP] = wj_call_ramp,      [WJ_HOST_LOAD] = on_load,
        [WJ_HOST_PREPARE] = on_prepare,     [WJ_HOST_GO] = on_go,
        [WJ_HOST_RELOAD] = on_reload,       [WJ_HOST_SAVE] = on_save,
        [WJ_HOST_LEARN] = wj_call_learn,    [WJ_HOST_LEARNT] = wj_call_learnt,
        [WJ_HOST_FORGET] = wj_call_forget,  [WJ_HOST_QUIT] = on_quit,
        [WJ_HOST_SUBSCRIBE] = on_subscribe, [WJ_HOST_UNSUBSCRIBE] = on_unsubscribe,
        [WJ_HOST_STATUS] = on_status,
    };
    wj_host_command command = 0;
    bool fires = true;
    WJ_TRY(wj_find_host_command(address, &command, &call->error));
    if (call->osc->render_ns && command != WJ_HOST_MUTE && command != WJ_HOST_VOLUME &&
        command != WJ_HOST_RAMP)
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "%s needs a live run; a render has only the host's mute, volume_db and ramp", address);
    if (wj_host_commands[command].argument == WJ_TAKES_PRESS)
        WJ_TRY(wj_call_is_press(call, &fires));
    return fires ? handlers[command](call) : WJ_OK;
}
