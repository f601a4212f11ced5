// Keeps the messages that mapped controls use up from the nodes. What ends a note always gets through.
#pragma once

#include "preset/midi_map.h"

#include <stdatomic.h>

enum { WJ_FIRST_PEDAL = WJ_SUSTAIN, WJ_LAST_PEDAL = 69 };

// All zeros lets everything through.
typedef struct wj_midi_filter {
    // The control thread's. The numbers are those of a wj_midi_control, and a 14-bit one is its two halves.
    atomic_bool is_used_up[WJ_CONTROL_KINDS][WJ_MIDI_CHANNELS][WJ_MIDI_NUMBERS + 1];
    uint64_t stamp; // of what that was made from

    // The process thread's: what the nodes have been given.
    uint8_t open_notes[WJ_MIDI_CHANNELS][WJ_MIDI_KEYS];
    uint8_t pedals[WJ_MIDI_CHANNELS][WJ_LAST_PEDAL - WJ_FIRST_PEDAL + 1];
} wj_midi_filter;

static inline bool wj_is_pedal(int controller)
{
    return controller >= WJ_FIRST_PEDAL && controller <= WJ_LAST_PEDAL;
}

// [process] Whether the nodes are to get this message. Call it once for each, in their order.
bool wj_midi_filter_passes(wj_midi_filter *filter, wj_midi_event event);
