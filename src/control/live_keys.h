// Setting a live key, with all that goes with it: its ramps, waiting bundles and feedback. Control thread.
#pragma once

#include "control/call.h"

// The target must be writable, and `address` its plain one. There are as many `numbers` as the call's message
// has. `is_exact` is false if they came from a fader's position.
wj_status wj_call_set_live(wj_call *call, const char *address, const wj_target *target, const double *numbers,
                           bool is_exact);
