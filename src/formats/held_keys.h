// Which keys a run of MIDI messages has left down, and the messages that release them; and the same for the
// volume that it has set. Any thread.
#pragma once

#include "formats/midi_message.h"

typedef struct wj_held_keys {
    uint64_t keys[WJ_MIDI_CHANNELS][WJ_MIDI_KEYS / 64];
    uint8_t pedals[WJ_MIDI_CHANNELS];    // a bit for each that holds notes: sustain, and sostenuto
    uint8_t levels[WJ_MIDI_CHANNELS][2]; // volume and expression: one more than the value, or 0 for none yet
} wj_held_keys;

// Follows single keys, pedals and levels. A message for a whole channel does not count, since many
// instruments ignore those.
void wj_held_keys_follow(wj_held_keys *held, wj_midi_event event);
// Follows a message that ends all notes of its channel, or lifts all its pedals.
void wj_held_keys_follow_channel(wj_held_keys *held, wj_midi_event event);
// Gives a message that releases one of the keys or pedals that are in `held` and not in `kept`, and removes
// it from `held`. Returns false if there is none.
bool wj_held_keys_release_one(wj_held_keys *held, const wj_held_keys *kept, wj_midi_event *release);
// The same for a message that gives `held` one of the levels that `wanted` has.
bool wj_held_keys_match_level(wj_held_keys *held, const wj_held_keys *wanted, wj_midi_event *change);
// Whether a message lets go of a key or a pedal.
bool wj_midi_is_release(wj_midi_event event);
