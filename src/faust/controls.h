// From a Faust program's user interface to the fields of `controls`. Loader thread.
#pragma once

#include "faust/outline.h"

#include <warpjack/plugin.h>

// Where a control's value comes from. Those from WJ_FAUST_INSTANCE on go by their labels, and have no field.
typedef enum wj_faust_role {
    WJ_FAUST_KEY,
    WJ_FAUST_READOUT,
    WJ_FAUST_INSTANCE,
    WJ_FAUST_FREQ,
    WJ_FAUST_KEY_NUMBER,
    WJ_FAUST_GAIN,
    WJ_FAUST_VELOCITY,
    WJ_FAUST_GATE,
} wj_faust_role;

typedef struct wj_faust_control {
    wj_faust_variable *variable;
    wj_faust_role role;
    uint32_t field; // of a key or a readout
    uint32_t slot;  // of a key, among the coefficients
} wj_faust_control;

typedef struct wj_faust_controls {
    wj_faust_control *all; // in the outline's arena
    uint32_t count, key_count;
    wj_param *fields;
} wj_faust_controls;

// The fields go into `arena`.
wj_status wj_faust_read_controls(wj_faust_outline *outline, bool has_voices, wj_arena *arena,
                                 wj_faust_controls *controls, wj_error *error);
