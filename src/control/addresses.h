// What each OSC address means. Control thread.
#pragma once

#include "control/osc.h"

// One message being handled.
typedef struct wj_call {
    wj_osc *osc;
    wj_peer sender;
    const wj_message *message;
    bool is_trial; // only find out whether it would be refused
    bool has_cue;  // an earlier message of the packet fires /host/go
    size_t pattern_budget;
    wj_error error;
} wj_call;

// These two take the plain form of what the message's own address stands for. The first is for one under
// /host.
wj_status wj_call_command(wj_call *call, const char *address);
// The second is for a node's, whose numbers go through `fader` if that is not NULL. There must be a graph.
wj_status wj_call_node(wj_call *call, const char *address, const wj_fader *fader);
// /host/volume_db, in the same way. It needs no graph.
wj_status wj_call_volume(wj_call *call, const wj_fader *fader);
// Any address outside /host: plain, mapped, under /norm, or a pattern. There must be a graph.
wj_status wj_call_surface(wj_call *call);

// Logs a refusal, unless there have been too many of late.
void wj_call_complain(const wj_call *call, const char *what, const char *reason);
// Handles a packet that has waited. `due_ns` is when its values are to take effect, or 0 for at once.
void wj_osc_take_held(wj_osc *osc, wj_held_packet *packet, int64_t due_ns);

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

void wj_call_done(const wj_call *call, const wj_peer *to);
// Passes a request on to the host, in the name of this call.
wj_status wj_call_request(wj_call *call, wj_request *request);
// A trigger fires with no argument or a non-zero one, so that a button's press and release fire it once.
wj_status wj_call_is_press(wj_call *call, bool *is_press);
