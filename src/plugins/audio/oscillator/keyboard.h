// `oscillator` with `voices`: notes that MIDI plays. Both halves go through a period's messages in order, and
// play each voice up to the frame of a message before it takes that message.
//
// The bank has one voice, which is the pattern for all notes: it has their level, their shape and the pitch
// of A4.
#pragma once

#include "plugins/audio/oscillator/oscillator.h"

enum { WJ_MAX_NOTES = 256, WJ_A4 = 69, WJ_CENTRED_BEND = 8192, WJ_PEDAL_DOWN = 64 };

typedef enum wj_note_state { WJ_RELEASED, WJ_SUSTAINED, WJ_HELD } wj_note_state;

// One voice. All zeros is a silent one.
typedef struct wj_note {
    uint64_t phase;
    uint64_t since; // the frame of its last note-on or release, counted like the bank's age
    double pitch;   // over that of A4, with the bend; 0 when it has to be worked out again
    wj_ramp envelope;
    uint32_t length; // of that ramp
    uint8_t channel, key, state;
} wj_note;

// What lasts from one note to the next.
typedef struct wj_controls {
    int16_t bends[16];
    uint16_t pedals; // a bit for each channel
} wj_controls;

typedef struct wj_keyboard {
    wj_bank bank;
    wj_note *notes;
    wj_controls *controls;
} wj_keyboard;

static inline wj_status wj_keyboard_create(wj_node *node, wj_keyboard *keyboard)
{
    WJ_TRY(wj_bank_create(node, &keyboard->bank));
    keyboard->notes =
        (wj_note *)wj_allocate(node, WJ_MEMORY_STATE, keyboard->bank.notes.count, sizeof(wj_note));
    keyboard->controls = (wj_controls *)wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof(wj_controls));
    return node->error->status;
}

WJ_INLINE bool wj_note_is_silent(const wj_note *note)
{
    return note->envelope.to == 0 && note->envelope.left == 0;
}

// Plays voice `v` from frame `first` of the period until `end`, and adds that to every `stride`th sample.
WJ_INLINE void wj_note_play(const wj_bank *bank, uint32_t v, wj_voice_rule rule, const wj_controls *controls,
                            wj_note *note, uint32_t first, uint32_t end, float *samples, size_t stride)
{
    if (first >= end || wj_note_is_silent(note))
        return;
    wj_voice voice = wj_voice_aim(bank, 0, rule);
    if (note->pitch == 0) {
        const double wheel = controls->bends[note->channel] / (double)WJ_CENTRED_BEND;
        note->pitch = exp2((note->key - WJ_A4 + wheel * bank->notes.bend_semitones) / 12);
    }
    const double step = (double)voice.step * note->pitch;
    const bool is_too_high = step >= 0x1p63;
    voice.step = is_too_high ? 0 : (uint64_t)step;
    voice.phase = note->phase - voice.step * first;
    for (uint32_t i = first; i < end && !is_too_high; i++)
        samples[i * stride] += wj_voice_sample(bank, v, &voice, rule, i) *
                               wj_ramp_level(note->envelope, note->length, i - first + 1);
    note->phase += voice.step * (end - first);
    note->envelope = wj_ramp_advance(note->envelope, end - first);
}

WJ_INLINE void wj_note_glide(wj_note *note, wj_note_state state, float level, uint32_t frames, uint64_t now)
{
    const wj_ramp envelope = {wj_ramp_level(note->envelope, note->length, 0), level, frames};
    note->envelope = envelope;
    note->length = frames;
    note->since = now;
    note->state = (uint8_t)state;
}

// The voice of the lowest rank takes a note-on: the one that has this key, else a silent one, else the oldest
// that is released, sustained or held, in that order. The rank's lowest byte is `v`.
WJ_INLINE uint64_t wj_note_rank(const wj_note *note, uint32_t v, wj_midi_event on)
{
    if (wj_note_is_silent(note))
        return (uint64_t)1 << 60 | v;
    if (note->channel == (on.bytes[0] & 0x0F) && note->key == on.bytes[1])
        return v;
    return (uint64_t)(2 + note->state) << 60 | note->since << 8 | v;
}

// A voice that still sounds keeps its phase and glides from its level, so that it does not click.
WJ_INLINE void wj_note_start(const wj_bank *bank, wj_note *note, wj_midi_event on)
{
    const float velocity = (float)on.bytes[2] / 127;
    if (wj_note_is_silent(note))
        note->phase = 0;
    note->channel = on.bytes[0] & 0x0F;
    note->key = on.bytes[1];
    note->pitch = 0;
    wj_note_glide(note, WJ_HELD, velocity * velocity, bank->notes.attack_frames, *bank->age + on.frame);
}

WJ_INLINE void wj_controls_follow(wj_controls *controls, wj_midi_event event)
{
    const unsigned kind = event.bytes[0] & 0xF0, channel = event.bytes[0] & 0x0F;
    const bool resets = kind == WJ_CONTROLLER && event.bytes[1] == WJ_RESET_CONTROLLERS;
    const bool is_pedal = kind == WJ_CONTROLLER && event.bytes[1] == WJ_SUSTAIN;
    if (kind == WJ_PITCH_BEND || resets)
        controls->bends[channel] =
            (int16_t)(resets ? 0 : (event.bytes[2] << 7 | event.bytes[1]) - WJ_CENTRED_BEND);
    if (is_pedal || resets)
        controls->pedals &= (uint16_t) ~(1U << channel);
    if (is_pedal && event.bytes[2] >= WJ_PEDAL_DOWN)
        controls->pedals |= (uint16_t)(1U << channel);
}

// Bends or ends the note if this message, which the controls have followed, asks for that.
WJ_INLINE void wj_note_follow(const wj_bank *bank, const wj_controls *controls, wj_note *note,
                              wj_midi_event event)
{
    const unsigned kind = event.bytes[0] & 0xF0, number = event.bytes[1];
    const uint64_t now = *bank->age + event.frame;
    if (wj_note_is_silent(note) || note->channel != (event.bytes[0] & 0x0F))
        return;
    if (kind == WJ_PITCH_BEND || (kind == WJ_CONTROLLER && number == WJ_RESET_CONTROLLERS))
        note->pitch = 0;
    const bool lifts =
        kind == WJ_NOTE_OFF ? number == note->key : kind == WJ_CONTROLLER && number >= WJ_ALL_NOTES_OFF;
    if (lifts && note->state == WJ_HELD)
        note->state = WJ_SUSTAINED;
    if (kind == WJ_CONTROLLER && number == WJ_ALL_SOUND_OFF)
        wj_note_glide(note, WJ_RELEASED, 0, bank->fade_frames, now);
    else if (note->state == WJ_SUSTAINED && !(controls->pedals >> note->channel & 1))
        wj_note_glide(note, WJ_RELEASED, 0, bank->notes.release_frames, now);
}

#ifndef __CUDACC__
// The CPU half, for a node with `voices`.
wj_status wj_keyboard_process(const wj_keyboard *keyboard, const wj_block *block);
#endif
