#include "control/learn.h"

#include "engine/midi_filter.h"

#include <string.h>

// A learn that is forgotten must not catch a fader in the middle of a show.
enum { GIVE_UP_S = 60 };
// How long a controller is watched before it is learnt. A fader may turn out to be half of a 14-bit one,
// which in a slow move sends many fine halves for each coarse one. A button may turn out to spring back.
enum { WATCH_FADER_MS = 300, WATCH_BUTTON_MS = 700 };
// These are no controls: the numbers that select a parameter for data entry, and commands to a synthesiser.
enum { FIRST_SELECTOR = 98, LAST_SELECTOR = 101 };

static void send_learning(wj_osc *osc, const wj_peer *to)
{
    wj_send_text(wj_osc_feedback(osc, to).to, "/host/learning", osc->learning.to, NULL);
}

static void stop_learning(wj_osc *osc)
{
    osc->learning = (wj_learning){0};
    send_learning(osc, NULL);
}

// Tells the one who asked for the learn, and the log.
static void complain(wj_osc *osc, const char *reason)
{
    const wj_call call = {osc, osc->learning.sender};
    wj_send_text(wj_call_sender(&call), "/host/error", wj_host_commands[WJ_HOST_LEARN].address, reason);
    wj_call_log_refusal(&call, wj_host_commands[WJ_HOST_LEARN].address, reason);
}

static void send_learnt(wj_osc *osc, const wj_peer *to, wj_learnt_control *learnt)
{
    const wj_midi_control *control = &learnt->control;
    wj_error why_idle = {0};
    const bool is_idle = wj_learnt_bind(learnt, osc->graph, &why_idle) != WJ_OK;
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add(message, "ssiis", learnt->to, wj_control_params[control->kind].name, control->number,
                       control->channel, is_idle ? why_idle.message : "") == 0)
        wj_send(wj_osc_feedback(osc, to).to, wj_host_commands[WJ_HOST_LEARNT].address, message);
    lo_message_free(message);
}

// Forgets what has this address, or overlaps `control` unless that is NULL.
static void forget(wj_osc *osc, const char *to, const wj_midi_control *control)
{
    wj_learnt *learnt = osc->host.learnt;
    for (wj_learnt_control *old = NULL; (old = wj_learnt_find(learnt, to, control));) {
        wj_send_text(wj_osc_feedback(osc, NULL).to, "/host/forgotten", old->to, NULL);
        wj_learnt_remove(learnt, old);
        osc->changes++;
    }
    wj_learnt_bind_all(learnt, osc->graph);
}

static void learn(wj_osc *osc, wj_midi_control control, bool toggles)
{
    forget(osc, osc->learning.to, &control);
    send_learnt(osc, NULL, wj_learnt_add(osc->host.learnt, osc->learning.to, control, toggles));
    osc->changes++;
    wj_log("learnt %s for %s", wj_say_midi_control(control).text, osc->learning.to);
    stop_learning(osc);
}

static wj_status read_address(wj_call *call, char address[WJ_MAX_ADDRESS_LENGTH + 1])
{
    const char *text = call->message->text;
    if (!text || call->message->count != 1)
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes one address, such as level/gain_db");
    if (snprintf(address, WJ_MAX_ADDRESS_LENGTH + 1, "/%s", text + (text[0] == '/')) > WJ_MAX_ADDRESS_LENGTH)
        return wj_fail(&call->error, WJ_BAD_INPUT, "an address has at most %d characters",
                       WJ_MAX_ADDRESS_LENGTH);
    return WJ_OK;
}

static wj_status check_learnable(wj_osc *osc, wj_learning *learning, wj_error *error)
{
    const char *address = learning->to;
    wj_midi_mapping entry;
    WJ_TRY(wj_learnt_make_entry(osc->graph, (wj_midi_control){WJ_CONTROL_CC}, address, false, &entry, error));
    learning->role = entry.role;
    const wj_target *target = &entry.mapping.target;
    if (target->value && entry.mapping.has_fader)
        WJ_TRY(wj_target_check_numbers(target, &(double){0}, 1, error));
    if (osc->host.learnt->count == WJ_MAX_LEARNT && !wj_learnt_find(osc->host.learnt, address, NULL))
        return wj_fail(error, WJ_BAD_INPUT, "%d controls have been learnt, which is the limit",
                       WJ_MAX_LEARNT);
    return WJ_OK;
}

wj_status wj_call_learn(wj_call *call)
{
    wj_osc *osc = call->osc;
    wj_learning learning = {.sender = call->sender, .since_ns = wj_osc_now_ns(osc)};
    if (call->message->count == 0) {
        if (!call->is_dry_run)
            wj_send_text(wj_call_sender(call), call->message->address, osc->learning.to, NULL);
        return WJ_OK;
    }
    WJ_TRY(read_address(call, learning.to));
    if (strcmp(learning.to, "/off") == 0 || strcmp(learning.to, "/") == 0)
        learning = (wj_learning){0};
    else
        WJ_TRY(check_learnable(osc, &learning, &call->error));
    if (call->is_dry_run)
        return WJ_OK;
    osc->learning = learning;
    send_learning(osc, NULL);
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

wj_status wj_call_learnt(wj_call *call)
{
    wj_learnt *learnt = call->osc->host.learnt;
    if (call->is_dry_run)
        return WJ_OK;
    send_learning(call->osc, &call->sender);
    for (size_t i = 0; i < learnt->count; i++)
        send_learnt(call->osc, &call->sender, &learnt->controls[i]);
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

wj_status wj_call_forget(wj_call *call)
{
    char address[WJ_MAX_ADDRESS_LENGTH + 1];
    WJ_TRY(read_address(call, address));
    if (!wj_learnt_find(call->osc->host.learnt, address, NULL))
        return wj_fail(&call->error, WJ_BAD_INPUT, "no control has been learnt for %s", address);
    if (!call->is_dry_run)
        forget(call->osc, address, NULL);
    wj_call_done(call, &call->sender);
    return WJ_OK;
}

// The preset's own controls are never given away: one of them may be the panic button.
static bool is_free(wj_osc *osc, wj_midi_control control)
{
    wj_learning *learning = &osc->learning;
    const wj_midi_mapping *rival = wj_midi_map_find(osc->graph->preset, control);
    if (rival && !learning->has_complained) {
        wj_error error;
        (void)wj_fail(&error, WJ_BAD_INPUT, "the preset maps %s to %s; move another control",
                      wj_say_midi_control(rival->control).text, rival->mapping.to);
        complain(osc, error.message);
        learning->has_complained = true;
    }
    return !rival;
}

// A number takes only a controller, since some faders send a note when they are touched. Nor does it take a
// pedal, which is in use while someone plays.
bool wj_learn_suits(wj_midi_role role, wj_midi_control control, int value)
{
    if (control.kind != WJ_CONTROL_CC)
        return role != WJ_AS_FADER;
    if (control.number >= WJ_ALL_SOUND_OFF ||
        (control.number >= FIRST_SELECTOR && control.number <= LAST_SELECTOR))
        return false;
    return role == WJ_AS_FADER ? !wj_is_pedal(control.number) : value >= WJ_MIDI_LOWEST_ON;
}

static bool hear_while_watching(wj_osc *osc, wj_midi_control control, int value)
{
    const wj_learning *learning = &osc->learning;
    const wj_midi_control watched = learning->watched,
                          pair = {WJ_CONTROL_CC14, watched.number % WJ_MIDI_PAIRS, watched.channel};
    if (wj_midi_controls_overlap(watched, control)) {
        if (learning->role == WJ_AS_SWITCH && value == 0)
            learn(osc, control, true);
        return true;
    }
    if (learning->role != WJ_AS_FADER || !wj_midi_controls_overlap(pair, control) || !is_free(osc, pair))
        return false;
    learn(osc, pair, false);
    return true;
}

bool wj_learn_hear(wj_osc *osc, wj_midi_control control, int value)
{
    wj_learning *learning = &osc->learning;
    const bool is_switch = learning->role == WJ_AS_SWITCH;
    if (learning->watched_ns)
        return hear_while_watching(osc, control, value);
    if (!wj_learn_suits(learning->role, control, value) || !is_free(osc, control))
        return false;
    if (control.kind == WJ_CONTROL_CC &&
        (is_switch || (learning->role == WJ_AS_FADER && control.number < 2 * WJ_MIDI_PAIRS))) {
        learning->watched = control;
        learning->watched_ns = wj_osc_now_ns(osc);
    } else {
        learn(osc, control, is_switch);
    }
    return true;
}

void wj_learn_poll(wj_osc *osc)
{
    const wj_learning *learning = &osc->learning;
    const int64_t now_ns = wj_osc_now_ns(osc);
    if (learning->watched_ns) {
        if (now_ns - learning->watched_ns >=
            (learning->role == WJ_AS_FADER ? WATCH_FADER_MS : WATCH_BUTTON_MS) * WJ_NS_PER_MS)
            learn(osc, learning->watched, false);
    } else if (learning->to[0] && now_ns - learning->since_ns >= GIVE_UP_S * WJ_NS_PER_S) {
        complain(osc, "no control that suits it moved within a minute; is one connected to midi_in?");
        stop_learning(osc);
    }
}

void wj_learn_follow_graph(wj_osc *osc)
{
    wj_error error;
    wj_learnt_bind_all(osc->host.learnt, osc->graph);
    if (osc->learning.to[0] && check_learnable(osc, &osc->learning, &error) != WJ_OK) {
        complain(osc, error.message);
        stop_learning(osc);
    }
}
