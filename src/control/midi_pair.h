// Joins the two messages of a 14-bit controller into one position, so that nothing in between is heard.
//
// MIDI sends the coarse half first, and may leave out either. Some devices send the fine half first, and some
// only ever the coarse one. A pair finds out which from what it hears.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum wj_midi_half { WJ_NO_HALF, WJ_COARSE, WJ_FINE } wj_midi_half;

// It starts as zeros.
typedef struct wj_midi_pair {
    wj_midi_half waiting; // the half that has come, and waits for the other
    int waiting_value;
    int coarse, fine; // of the last position
    bool has_coarse, has_fine;
    bool is_fine_first;
} wj_midi_pair;

// Each gives a position from 0 to 16383, or -1 if there is no new one.

int wj_midi_pair_take(wj_midi_pair *pair, wj_midi_half half, int value);
// Call it when a half has waited too long. Without a coarse half so far, a fine one has no position.
int wj_midi_pair_stop_waiting(wj_midi_pair *pair);
