// What each OSC address means. Control thread.
#pragma once

#include "control/osc.h"

// One message being handled.
typedef struct wj_call {
    wj_osc *osc;
    wj_peer sender;
    const wj_message *message;
    wj_error error;
} wj_call;

// An address under /host.
wj_status wj_call_command(wj_call *call);
// An address of a node. There must be a graph.
wj_status wj_call_node(wj_call *call);

void wj_call_done(const wj_call *call, const wj_peer *to);
// Passes a request on to the host, in the name of this call.
wj_status wj_call_request(wj_call *call, wj_request *request);
// A trigger fires with no argument or a non-zero one, so that a button's press and release fire it once.
wj_status wj_call_is_press(wj_call *call, bool *is_press);
