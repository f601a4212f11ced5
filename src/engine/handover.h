// The process thread's side of a change of stage. It moves only between two periods.
#pragma once

#include "engine/master.h"
#include "engine/player.h"
#include "engine/stage.h"

typedef enum wj_handover_phase { WJ_STEADY, WJ_PRIMING, WJ_LEAVING, WJ_ARRIVING } wj_handover_phase;

typedef struct wj_handover {
    // From the control thread.
    _Atomic(wj_stage *) upcoming; // to be primed; it is cleared after the stage is offered, or to withdraw it
    atomic_bool is_urgent;        // a cue waits behind `upcoming`, so priming is cut short
    _Atomic(wj_stage *) offered;  // the process thread clears it when it becomes current

    // To the control thread.
    _Atomic(wj_stage *) primed;   // the upcoming stage, from when it may be offered until it is out of use
    _Atomic(wj_stage *) silenced; // a held stage, once the outputs have faded out for it
    _Atomic(wj_stage *) current;
    _Atomic(wj_stage *) settled; // no stage before this one is in use

    // The process thread's own.
    wj_handover_phase phase;
    int64_t priming_frames; // frames of priming that are left
    bool has_last_values;   // the primed nodes have the values that they will play with
    wj_slope master;        // of the outputs
    wj_fades fades;
} wj_handover;

// Before the period that begins at this time: sets the player's plans and program. Returns true if it moved
// to a stage with an empty backlog.
bool wj_handover_advance(wj_handover *self, wj_player *player, int64_t begin_ns);
// In place of wj_handover_advance, while nothing can play: takes an offered stage at once, to fade in when
// the sound is back.
void wj_handover_skip(wj_handover *self, wj_player *player);
// For a stage without a signal: there is nothing to fade in, so the one before it is let go at once.
void wj_handover_skip_fades(wj_handover *self, wj_player *player);
