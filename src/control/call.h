// A call is one message while it is being handled. This is what all the handlers share. Control thread.
#pragma once

#include "control/osc_state.h"

typedef struct wj_call {
    wj_osc *osc;
    wj_peer sender;
    const wj_message *message;
    int64_t due_ns;         // when it is to be heard, or WJ_AT_ONCE
    bool acts_at_once;      // a message so far does more than the process thread can hold until then
    bool is_trial;          // only find out whether it would be refused
    wj_bundle *bundle;      // the one that the message has waited in, or NULL
    size_t builds;          // in a trial: the messages so far that need a new graph
    bool has_scene_command; // one of them loads, prepares or cues a scene
    bool has_prepare, has_cue;
    wj_request *request; // if not NULL, it gets what a trial would have asked for
    size_t pattern_budget;
    wj_error error;
} wj_call;

// Reads the argument of a trigger. It fires with none or a non-zero one, so that a button's press and release
// fire it once.
wj_status wj_call_is_press(wj_call *call, bool *is_press);
// Passes a request on to the host, with this call's sender, address and time. A dry run only records it.
wj_status wj_call_request(wj_call *call, wj_request *request);
// Sends /host/done, except in a dry run.
void wj_call_done(const wj_call *call, const wj_peer *to);
// Logs why `what` was refused, since many senders never read our reply. Only a few a second are logged.
void wj_call_complain(const wj_call *call, const char *what, const char *reason);

static inline wj_audience wj_call_sender(const wj_call *call)
{
    return (wj_audience){&call->osc->outbox, &call->sender};
}

// For a change that this call made. Echoing a value to where it came from would fight the finger on the
// fader.
static inline wj_feedback wj_call_others(const wj_call *call)
{
    wj_feedback others = wj_osc_feedback(call->osc, NULL);
    others.to.spared = &call->sender;
    others.heard = call->message->address;
    return others;
}
