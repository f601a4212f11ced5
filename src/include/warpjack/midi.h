// Notes, and the music's clock. Include <warpjack/plugin.h>, not this file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WJ_MAX_MIDI_EVENTS 1024 // in one period

// The upper half of a message's first byte. The lower half is its channel, from 0.
enum wj_midi_kind {
    WJ_NOTE_OFF = 0x80,
    WJ_NOTE_ON = 0x90,
    WJ_KEY_PRESSURE = 0xA0,
    WJ_CONTROLLER = 0xB0,
    WJ_PROGRAM = 0xC0,
    WJ_CHANNEL_PRESSURE = 0xD0,
    WJ_PITCH_BEND = 0xE0,
    WJ_SYSTEM = 0xF0, // clock, start, stop and the like, which have no channel
};

enum wj_midi_controller {
    WJ_SUSTAIN = 64,
    WJ_ALL_SOUND_OFF = 120,
    WJ_RESET_CONTROLLERS,
    WJ_ALL_NOTES_OFF = 123
};

// One whole, valid message. System exclusive ones are not passed on, and a note-on never has velocity 0.
typedef struct wj_midi_event {
    uint32_t frame; // within the period
    uint8_t size;   // 1 to 3
    uint8_t bytes[3];
} wj_midi_event;

// A period's messages, in the order of their frames.
typedef struct wj_midi {
    uint32_t count;
    wj_midi_event events[WJ_MAX_MIDI_EVENTS];
} wj_midi;

// Where the music stands at a period's first frame: by JACK's transport, or by the MIDI file of a render.
typedef struct wj_transport {
    bool is_rolling;
    bool has_tempo; // without it, only `frame` is known
    uint64_t frame;
    double beats_per_minute;
    double beats_per_bar, beat_unit; // the time signature: 6 and 8 for 6/8
    int64_t bar;                     // from 0
    double beat;                     // within the bar, from 0
} wj_transport;

// [process] Adds a message to a node's `midi_out`. Returns false if that is full.
static inline bool wj_midi_add(wj_midi *midi, wj_midi_event event)
{
    if (midi->count >= WJ_MAX_MIDI_EVENTS)
        return false;
    midi->events[midi->count++] = event;
    return true;
}
