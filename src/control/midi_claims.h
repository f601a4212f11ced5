// Which MIDI messages are used up by the preset's map, the learnt controls and a learn that waits. Control
// thread.
#pragma once

#include "control/osc_state.h"
#include "engine/midi_filter.h"

// Brings the filter up to date. It costs next to nothing while nothing has changed.
void wj_midi_claim(const wj_osc *osc, wj_midi_filter *filter);
