// What MIDI has left a node with: its programs, controllers, parameters, wheels and notes, in the order in
// which they came. A node that takes its place is told that again, and so is one whose child missed a period.
#pragma once

#include "formats/midi_message.h"

#include <stdatomic.h>

enum { WJ_MAX_REMEMBERED_MIDI = 512 };

// The parameter, registered or not, that a channel's data entry sets. All zeros is none.
typedef struct wj_midi_parameter {
    uint8_t controller; // the one that chooses its coarse half
    uint8_t coarse, fine;
} wj_midi_parameter;

// The last message for each thing that can be set. A node shares it with its successors.
typedef struct wj_midi_memory {
    unsigned references; // loader
    uint32_t count;
    struct wj_remembered_midi {
        uint64_t period;
        wj_midi_event event;
        wj_midi_parameter parameter; // of a data entry
    } messages[WJ_MAX_REMEMBERED_MIDI];
    wj_midi_parameter chosen[WJ_MIDI_CHANNELS];
} wj_midi_memory;

// One node's use of a memory.
typedef struct wj_midi_recall {
    wj_midi_memory *memory;
    atomic_bool was_told;   // any message that it had missed
    atomic_bool is_doubted; // the node crashed as soon as it had been told, so its successor is not
    bool strikes_notes;     // in its first period, it also gets the notes that are held

    // The process thread's own.
    uint64_t unheard_from; // the first period whose messages it may lack
    wj_midi_parameter chosen[WJ_MIDI_CHANNELS];
} wj_midi_recall;

// [loader] The first gives a new memory, and the second another node's in its place.
wj_status wj_midi_recall_open(wj_midi_recall *recall, wj_error *error);
void wj_midi_recall_share(wj_midi_recall *recall, const wj_midi_recall *other);
void wj_midi_recall_close(wj_midi_recall *recall);

// [process] Remembers a period's messages, and puts before them those that the node has missed. Returns how
// many did not fit.
uint32_t wj_midi_recall_run(wj_midi_recall *recall, wj_midi *midi, uint64_t period);

// [process] The node gets the messages of this period, and so has missed none.
static inline void wj_midi_recall_deliver(wj_midi_recall *recall, uint64_t period)
{
    recall->unheard_from = period + 1;
    recall->strikes_notes = false;
}
