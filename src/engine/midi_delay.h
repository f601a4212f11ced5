// Holds a node's MIDI back by the latency of its input, so that notes meet the sound that came with them.
// Process thread.
#pragma once

#include "engine/midi_stream.h"

enum { WJ_MAX_DELAYED_MIDI = 4 * WJ_MAX_MIDI_EVENTS };

// All zeros is empty.
typedef struct wj_midi_delay {
    wj_midi early;     // this period's messages, as they come
    wj_held_keys held; // before those
    uint64_t now;      // the period's first frame
    uint64_t put, taken;
    struct {
        uint64_t due;
        wj_midi_event event;
    } waiting[WJ_MAX_DELAYED_MIDI];
} wj_midi_delay;

// As wj_midi_relay_run, but later by the relay's `delay_frames`.
uint32_t wj_midi_delay_run(wj_midi_delay *self, const wj_midi_relay *relay, uint32_t period);
