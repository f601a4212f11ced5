// From MIDI messages to the mappings that hear them: the preset's, and those that were learnt. Control
// thread.
//
// A fader can send far more than anyone hears. So its moves are gathered, and only the last before each
// wj_midi_mapper_flush takes effect. Presses all count, and keep their order with the moves.
#pragma once

#include "control/midi_pair.h"
#include "control/osc_state.h"

enum { WJ_MIDI_FADERS = WJ_MIDI_CHANNELS * (WJ_MIDI_NUMBERS + WJ_MIDI_PAIRS) };

// A controller of 7 or 14 bits.
typedef struct wj_midi_fader {
    wj_midi_control control;
    bool has_position;
    int position;
    int low, high;   // the way that it has come since the last flush
    bool has_leapt;  // on that way
    uint64_t serial; // of its last move since then, or 0
} wj_midi_fader;

// Zeroed, with its `osc` set, it is ready. It must not be moved afterwards.
typedef struct wj_midi_mapper {
    wj_osc *osc;
    bool is_dry_run;  // check what the messages would do, and change nothing
    wj_error refusal; // in a render, the first; a live run logs them

    // What hears each control, for the graph and the learnt controls of these counts.
    uint8_t uses[WJ_CONTROL_KINDS][WJ_MIDI_CHANNELS][WJ_MIDI_NUMBERS + 1];
    bool is_indexed;
    uint64_t loads, learnt_changes;

    wj_midi_fader controllers[WJ_MIDI_CHANNELS][WJ_MIDI_NUMBERS];
    struct wj_wide_fader {
        wj_midi_fader fader;
        wj_midi_pair pair;
        int64_t heard_ns;
    } pairs[WJ_MIDI_CHANNELS][WJ_MIDI_PAIRS];
    bool may_have_waiting_half;
    wj_midi_fader *moved[WJ_MIDI_FADERS]; // since the last flush
    size_t moved_count;
    uint64_t serial;
} wj_midi_mapper;

// Any message is harmless. Without a graph, it is dropped.
void wj_midi_mapper_take(wj_midi_mapper *mapper, const wj_midi_event *event);
// Call it after the messages that have come, and also when none has.
void wj_midi_mapper_flush(wj_midi_mapper *mapper);
// Whether a message could do anything now.
bool wj_midi_mapper_is_listening(const wj_midi_mapper *mapper);
