// /host/ramp: starts ramps, sets their values as time passes, and ends them. Control thread.
//
// A ramp sets its value about every millisecond, and the node's own glide smooths the steps.
#pragma once

#include "control/call.h"

// Handles /host/ramp. There must be a graph.
wj_status wj_call_ramp(wj_call *call);
// Ends the ramps of a target that the call is about to set.
wj_status wj_call_end_ramps(wj_call *call, const wj_target *target);
// Sets each ramped value to where its ramp is now. wj_osc_poll calls it.
void wj_osc_move_ramps(wj_osc *osc);
// After a value is set: has the ramps that wait for their time start from there.
wj_status wj_call_rebase_ramps(wj_call *call, const wj_target *target);
