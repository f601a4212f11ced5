// The process thread's side of a change of stage. It moves only between two periods.
#pragma once

#include "engine/player.h"
#include "engine/stage.h"

#define WJ_DEFAULT_FADE_MS 20.0

typedef enum wj_handover_phase { WJ_STEADY, WJ_LEAVING, WJ_ARRIVING } wj_handover_phase;

typedef struct wj_handover {
    _Atomic(wj_stage *) offered; // set by the control thread; cleared when it becomes current
    _Atomic(wj_stage *) current;
    _Atomic(wj_stage *) settled; // no stage before this one is in use

    // The process thread's own.
    wj_handover_phase phase;
    wj_slope master; // of the outputs
    wj_cue cue;
} wj_handover;

// Before a period: sets the player's graph and program. Returns true if it moved to a stage with an empty
// backlog.
bool wj_handover_step(wj_handover *self, wj_player *player);
// In place of that, while nothing can play: takes an offered stage at once, to fade in when the sound is
// back.
void wj_handover_skip(wj_handover *self, wj_player *player);
// Takes one period's output toward full level or silence.
void wj_handover_fade_outputs(wj_handover *self, bool is_silenced, float *const *outputs);
