// MIDI on its way from a port or a node, to a port or a node. Whatever goes wrong on that way, no note is
// left hanging: a receiver gets a note-off for each key that its source no longer holds. It gets
// the volume too, if it is new or has missed that. Process thread.
#pragma once

#include "formats/held_keys.h"

typedef struct wj_midi_stream {
    wj_midi *midi;     // this period's messages
    wj_held_keys held; // before those
} wj_midi_stream;

// Begins a new period, with no messages yet.
void wj_midi_stream_advance(wj_midi_stream *stream);
// Empties it, and has its receivers release all that it held.
void wj_midi_stream_silence(wj_midi_stream *stream);
// At the start of a period: adds the messages that take it from what it holds to `wanted`. One that does not
// fit is made up for in the next period.
void wj_midi_stream_catch_up(wj_midi_stream *stream, const wj_held_keys *wanted);
// Once a plugin has written the messages: drops the invalid ones, and keeps the frames in order and within
// the period.
void wj_midi_stream_tidy(wj_midi_stream *stream, uint32_t period);

// Passes one stream's messages on to another.
typedef struct wj_midi_relay {
    const wj_midi_stream *from;
    wj_midi_stream *to;
    uint32_t channel;      // from 1, or 0 for all. System messages always pass.
    uint32_t delay_frames; // for midi_delay.h
} wj_midi_relay;

// Begins a new period of `to`. Returns how many messages did not fit.
uint32_t wj_midi_relay_run(const wj_midi_relay *relay);
