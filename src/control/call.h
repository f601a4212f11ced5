// A call is one message while it is being handled. This is what all the handlers share. Control thread.
#pragma once

#include "control/osc_state.h"

typedef struct wj_call {
    wj_osc *osc;
    wj_peer sender;
    const wj_message *message;
    int64_t due_ns;             // when its effect is to be heard, or WJ_AT_ONCE
    bool has_immediate_effect;  // a message of the packet cannot be scheduled for `due_ns`
    bool is_dry_run;            // check the message, and change nothing
    wj_deferred_bundle *bundle; // the deferred bundle that the message comes from, or NULL
    size_t builds;              // in a dry run: how many messages so far need a new graph
    bool has_scene_command;     // one of those is a load, reload, prepare or go
    bool has_prepare, has_cue;
    bool has_own_time;   // the message comes from a deferred bundle, but has a later time tag than that
    wj_request *request; // if not NULL, a dry run stores here the request that it would make
    size_t pattern_budget;
    wj_error error;
} wj_call;

// Reads the argument of a trigger. It fires with none or a non-zero one, so that a button's press and release
// fire it once.
wj_status wj_call_is_press(wj_call *call, bool *is_press);
// Passes a request on to the host, with this call's sender, address and time. A dry run only records it.
wj_status wj_call_request(wj_call *call, wj_request *request);
// Fails for a message without a value in a render, where nobody would hear the answer.
wj_status wj_call_check_question(wj_call *call);
// In a dry run, tells the host which key or message of a node the call has reached.
void wj_call_foresee(const wj_call *call, const wj_target *target);
// Sends /host/done, except in a dry run.
void wj_call_done(const wj_call *call, const wj_peer *to);
// Logs why `what` was refused, since many senders never read our reply. Only a few a second are logged.
void wj_call_log_refusal(const wj_call *call, const char *what, const char *reason);

static inline wj_recipients wj_call_sender(const wj_call *call)
{
    return (wj_recipients){&call->osc->outbox, &call->sender};
}

// Feedback for a change that this call made. It leaves out the sender, since an echo would pull back a fader
// that the user is still moving.
static inline wj_feedback wj_call_feedback(const wj_call *call)
{
    wj_feedback others = wj_osc_feedback(call->osc, NULL);
    others.to.except = &call->sender;
    others.except_address = call->message->address;
    return others;
}
