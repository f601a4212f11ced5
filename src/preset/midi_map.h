// A preset's `midi: {map: ...}`: controllers, notes and programs, and what each stands for.
#pragma once

#include "base/message.h"
#include "formats/midi_message.h"
#include "preset/mapping.h"

enum {
    WJ_MIDI_NUMBERS = 128,
    WJ_MIDI_PAIRS = 32,     // controller N is the coarse half of a 14-bit one, and N + 32 its fine half
    WJ_MIDI_LOWEST_ON = 64, // of a controller that is a button
    WJ_MAX_MIDI_MAPPINGS = 4096,
};

// The kinds are in the order of wj_control_params.
typedef enum wj_control_kind {
    WJ_CONTROL_CC,
    WJ_CONTROL_CC14,
    WJ_CONTROL_NOTE,
    WJ_CONTROL_PROGRAM,
    WJ_CONTROL_KINDS
} wj_control_kind;

// The name of each kind as a key, with the numbers that it takes.
extern const wj_param wj_control_params[WJ_CONTROL_KINDS];
extern const wj_param wj_control_channel_param;

// As users count: channels and programs from 1, and the rest from 0.
typedef struct wj_midi_control {
    wj_control_kind kind;
    int number;
    int channel; // 0 for any
} wj_midi_control;

// What a fader does while it is not where its value is.
typedef enum wj_takeover {
    WJ_TAKEOVER_GLIDE,  // it sets the value, but a gain rises gradually
    WJ_TAKEOVER_PICKUP, // nothing, until it reaches the value
    WJ_TAKEOVER_JUMP,
} wj_takeover;

// What a control does to its key or command.
typedef enum wj_midi_role {
    WJ_AS_FADER,  // its position is the value
    WJ_AS_SWITCH, // on while it is pressed
    WJ_AS_TOGGLE, // each press turns the switch over
    WJ_AS_BUTTON, // each press sends the `value`, or fires the trigger
} wj_midi_role;

typedef struct wj_midi_mapping {
    wj_midi_control control;
    wj_mapping mapping;
    wj_takeover takeover;
    bool toggles;
    bool passes_on;    // the nodes hear the control too
    wj_midi_role role; // set by wj_midi_mapping_resolve
} wj_midi_mapping;

// Once the values have their final shape: finds what each mapping leads to.
wj_status wj_midi_map_resolve(wj_preset *preset, wj_error *error);
wj_status wj_midi_mapping_resolve(const wj_preset *preset, wj_midi_mapping *entry, wj_error *error);
// The first mapping of the preset that hears a message of this control, or NULL.
const wj_midi_mapping *wj_midi_map_find(const wj_preset *preset, wj_midi_control control);

// Whether some message belongs to both. A 14-bit controller overlaps each of its halves.
bool wj_midi_controls_overlap(wj_midi_control a, wj_midi_control b);
// "cc 7 on channel 1"
wj_phrase wj_say_midi_control(wj_midi_control control);

// What a control of this kind sends at its ends.
static inline wj_range wj_midi_travel(wj_control_kind kind)
{
    return (wj_range){0,
                      kind == WJ_CONTROL_CC14 ? WJ_MIDI_NUMBERS * WJ_MIDI_NUMBERS - 1 : WJ_MIDI_NUMBERS - 1};
}
