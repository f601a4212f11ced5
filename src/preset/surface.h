// A preset's `osc: {map: ...}`: the addresses of a control surface, and what each stands for.
#pragma once

#include "preset/commands.h"
#include "preset/fader.h"

typedef struct wj_mapping {
    const char *address; // the surface's
    const char *to;      // ours, with its first slash
    const char *origin;
    const char *value; // if not NULL, the control is a button, and a press sends this
    wj_range travel, range;
    bool has_range;
    bool is_shaped; // it has a key that only a fader can use
    wj_curve curve;

    // Set by wj_surface_resolve.
    wj_argument argument; // of a command
    bool has_number;      // that `value` stands for
    double number;
    bool has_fader;   // `to` holds numbers, and there is no `value`
    wj_target target; // has no `value` for the host's volume
    wj_fader fader;
} wj_mapping;

// Once the values have their final shape: finds what each mapping leads to.
wj_status wj_surface_resolve(wj_preset *preset, wj_error *error);
// The mapping of an address, or NULL.
const wj_mapping *wj_surface_find(const wj_preset *preset, const char *address);
