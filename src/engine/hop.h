// A hop: one period of some nodes in series, computed by their child process while the process thread waits.
// The child runs each node's outlet too, so the host has no step between two of them.
#pragma once

#include "engine/step.h"

// A wj_midi_stream in the shared memory. With the keys that are held, a period that is missed leaves no note
// hanging.
typedef struct wj_shared_midi {
    wj_held_keys held;
    wj_midi midi;
} wj_shared_midi;

// The head of a node's region of the shared memory.
typedef struct wj_node_news {
    uint32_t sample_faults, worker_was_late; // the host clears these
    uint32_t is_outdated, has_failed;
    wj_error error;
    wj_shared_midi midi_in, midi_out;
} wj_node_news;

// [process, in either process]
void wj_share_midi(wj_shared_midi *to, const wj_midi_stream *from);

// [loader] Whether a step can go in the hop that the step before it ends.
bool wj_hop_can_take(const wj_step *last, const wj_step *step);
// [process] Plays the hop that starts at this step. Live, it never fails: the nodes are silent instead.
wj_status wj_hop_play(const wj_step *first, const wj_position *position, wj_error *error);
