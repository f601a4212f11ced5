// The addresses of nodes: their keys and messages, and the reset that every signal node has. Control thread.
#pragma once

#include "control/call.h"

// `address` is the plain form of the message's own address. With a `fader`, the arguments are positions on
// it. There must be a graph.
wj_status wj_call_node(wj_call *call, const char *address, const wj_fader *fader);
