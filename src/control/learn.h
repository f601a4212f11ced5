// /host/learn and its kin: gives an address to the next MIDI control that moves. Control thread.
#pragma once

#include "control/call.h"

// The handlers of /host/learn, /host/learnt and /host/forget. There must be a graph.
wj_status wj_call_learn(wj_call *call);
wj_status wj_call_learnt(wj_call *call);
wj_status wj_call_forget(wj_call *call);

// While `osc->learning` has an address: shows it a control that has moved or been pressed, and the value from
// 0 to 127 that it sent. Returns whether the control may be the one that is meant, and so must do nothing
// else.
bool wj_learn_hear(wj_osc *osc, wj_midi_control control, int value);
// Ends a wait that has run out.
void wj_learn_poll(wj_osc *osc);
// Call it when the server has a new graph.
void wj_learn_follow_graph(wj_osc *osc);
// Whether a control that has sent this value could be learnt for such a role.
bool wj_learn_suits(wj_midi_role role, wj_midi_control control, int value);
