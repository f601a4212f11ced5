// `faust` with `voices`: from a period's MIDI to the changes of each voice's `freq`, `gain` and `gate`. Both
// halves first advance every voice, and then take the messages in order.
#pragma once

#include "faust/job.h"
#include "plugins/audio/oscillator/keyboard.h"

enum { WJ_FAUST_MAX_VOICES = 4096, WJ_FAUST_BEND_SEMITONES = 2 };

// All zeros is a voice that has never played.
typedef struct wj_faust_voice {
    uint64_t since;              // the number of the message that started or released its note
    uint8_t channel, key, state; // which is a wj_note_state
} wj_faust_voice;

typedef struct wj_faust_player {
    wj_controls controls;
    uint64_t messages; // so far
} wj_faust_player;

typedef struct wj_faust_keyboard {
    uint32_t count;
    wj_faust_voice *voices;
    wj_faust_notes *notes;
    wj_faust_player *player;
} wj_faust_keyboard;

static inline void wj_faust_keyboard_create(wj_node *node, uint32_t count, wj_faust_keyboard *keyboard)
{
    keyboard->count = count;
    keyboard->voices = (wj_faust_voice *)wj_allocate(node, WJ_MEMORY_STATE, count, sizeof(wj_faust_voice));
    keyboard->notes = (wj_faust_notes *)wj_allocate(node, WJ_MEMORY_STATE, count, sizeof(wj_faust_notes));
    keyboard->player = (wj_faust_player *)wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof(wj_faust_player));
}

// Of the changes that the last period has played, only the latest stays.
WJ_INLINE void wj_faust_advance(wj_faust_notes *notes, int frames)
{
    if (notes->count == 0 || (notes->count == 1 && notes->changes[0].frame < 0))
        return;
    int played = 0;
    while (played + 1 < notes->count && notes->changes[played + 1].frame < frames)
        played++;
    notes->count -= played;
    for (int i = 0; i < notes->count; i++) {
        notes->changes[i] = notes->changes[played + i];
        notes->changes[i].frame = i == 0 ? -1 : notes->changes[i].frame - frames;
    }
}

// The gate stays open or shut for at least a frame, so that the program sees each edge. A voice that has had
// `most` changes in this period takes this one in place of the last.
WJ_INLINE void wj_faust_change_to(wj_faust_notes *notes, wj_faust_change change, int most)
{
    if (notes->count == 0) {
        notes->changes[notes->count++] = change;
        return;
    }
    const wj_faust_change last = notes->changes[notes->count - 1];
    if (change.frame <= last.frame)
        change.frame = last.frame + (change.gate != last.gate);
    if (change.frame > last.frame && notes->count < most)
        notes->count++;
    else
        change.frame = last.frame;
    notes->changes[notes->count - 1] = change;
}

WJ_INLINE float wj_faust_pitch(const wj_faust_player *player, const wj_faust_voice *voice)
{
    const double wheel = player->controls.bends[voice->channel] / (double)WJ_CENTRED_BEND;
    return (float)(440 * exp2((voice->key - WJ_A4 + wheel * (int)WJ_FAUST_BEND_SEMITONES) / 12));
}

// The voice of the lowest rank takes a note-on: the one that had this key last, else the oldest that is
// released, sustained or held, in that order. The rank's remainder by WJ_FAUST_MAX_VOICES is `v`.
WJ_INLINE uint64_t wj_faust_rank(const wj_faust_keyboard *keyboard, uint32_t v, wj_midi_event on)
{
    const wj_faust_voice voice = keyboard->voices[v];
    if (voice.since > 0 && voice.channel == (on.bytes[0] & 0x0F) && voice.key == on.bytes[1])
        return v;
    return (uint64_t)(1 + voice.state) << 60 | voice.since * WJ_FAUST_MAX_VOICES | v;
}

WJ_INLINE void wj_faust_player_follow(wj_faust_player *player, wj_midi_event event)
{
    player->messages++;
    wj_controls_follow(&player->controls, event);
}

WJ_INLINE void wj_faust_shut_gate(wj_faust_notes *notes, uint32_t frame)
{
    wj_faust_change change = notes->changes[notes->count - 1];
    change.frame = (int)frame;
    change.gate = 0;
    wj_faust_change_to(notes, change, WJ_FAUST_CHANGES);
}

// This and the next take a message that the player has followed.
WJ_INLINE void wj_faust_start(const wj_faust_keyboard *keyboard, const wj_faust_player *player, uint32_t v,
                              wj_midi_event on)
{
    const wj_faust_voice voice = {player->messages, (uint8_t)(on.bytes[0] & 0x0F), on.bytes[1], WJ_HELD};
    const wj_faust_change change = {(int)on.frame, wj_faust_pitch(player, &voice), (float)on.bytes[2] / 127,
                                    1};
    if (keyboard->voices[v].state != WJ_RELEASED)
        wj_faust_shut_gate(&keyboard->notes[v], on.frame);
    keyboard->voices[v] = voice;
    wj_faust_change_to(&keyboard->notes[v], change, WJ_FAUST_CHANGES);
}

// The wheel may take only half of the changes, so that it crowds out no note.
WJ_INLINE void wj_faust_follow(const wj_faust_keyboard *keyboard, const wj_faust_player *player, uint32_t v,
                               wj_midi_event event)
{
    wj_faust_voice *voice = &keyboard->voices[v];
    wj_faust_notes *notes = &keyboard->notes[v];
    const unsigned kind = event.bytes[0] & 0xF0, number = event.bytes[1];
    const bool is_controller = kind == WJ_CONTROLLER, cuts = is_controller && number == WJ_ALL_SOUND_OFF;
    if (voice->since == 0 || voice->channel != (event.bytes[0] & 0x0F))
        return;
    if (kind == WJ_PITCH_BEND || (is_controller && number == WJ_RESET_CONTROLLERS)) {
        wj_faust_change change = notes->changes[notes->count - 1];
        change.frame = (int)event.frame;
        change.freq = wj_faust_pitch(player, voice);
        wj_faust_change_to(notes, change, WJ_FAUST_CHANGES / 2);
    }
    const bool lifts =
        kind == WJ_NOTE_OFF ? number == voice->key : is_controller && number >= WJ_ALL_NOTES_OFF;
    if ((lifts || cuts) && voice->state == WJ_HELD)
        voice->state = WJ_SUSTAINED;
    if (voice->state == WJ_SUSTAINED && (cuts || !(player->controls.pedals >> voice->channel & 1))) {
        voice->state = WJ_RELEASED;
        voice->since = player->messages;
        wj_faust_shut_gate(notes, event.frame);
    }
}
