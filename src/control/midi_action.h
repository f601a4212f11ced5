// What one MIDI mapping does when its control moves. It makes the call that OSC would, so limits, locks and
// feedback are the same. Control thread.
#pragma once

#include "control/call.h"
#include "preset/midi_map.h"

typedef struct wj_midi_move {
    int position;  // where the control is now
    int low, high; // the way that it has come since its last move, both ends included
    bool is_on;    // a key is down, or a controller is in its upper half
    bool is_press;
    bool has_leapt; // on that way, from one end to the other in one message, as a button does
} wj_midi_move;

// `call` needs no message. A dry run takes it that every fader has picked up its value.
wj_status wj_midi_act(wj_call *call, const wj_midi_mapping *entry, const wj_midi_move *move);
