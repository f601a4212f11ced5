// The addresses under /host. Control thread.
#pragma once

#include "control/call.h"

// `address` is the plain form of the message's own address.
wj_status wj_call_host(wj_call *call, const char *address);
// Handles /host/volume_db. With a `fader`, the argument is a position on it. It needs no graph.
wj_status wj_call_volume(wj_call *call, const wj_fader *fader);
