// What one control of a surface stands for: a key or a command, and how the control's travel lies over it.
// The maps of `osc` (surface.h) and `midi` (midi_map.h) differ only in how they name their controls.
#pragma once

#include "preset/commands.h"
#include "preset/fader.h"

typedef struct wj_mapping {
    const char *to; // our address, with its first slash
    const char *origin;
    const char *value; // if not NULL, the control is a button, and a press sends this
    wj_range travel, range;
    bool has_range;
    bool is_shaped; // it has a key that only a fader can use
    wj_curve curve;

    // Set by wj_mapping_resolve.
    wj_argument argument; // of a command
    bool has_number;      // that `value` stands for
    double number;
    bool has_fader;   // `to` holds numbers, and there is no `value`
    bool is_gain;     // in dB, or a linear factor
    bool is_in_db;    // as its unit says, or its name and range
    bool is_stuck;    // a gain whose fader has no travel left below its safe top
    bool may_be_gain; // nothing says whether it is one, so its fader has no safe top
    wj_target target; // has no `value` for the host's volume, and no `param` for other commands or a reset
    wj_fader fader;

    bool has_overshot; // its control has sent a number far outside `travel`, and that was logged
} wj_mapping;

// Once the values have their final shape: finds what the mapping leads to, and lays its fader. `control`
// names it in messages.
wj_status wj_mapping_resolve(const wj_preset *preset, wj_mapping *mapping, const char *control,
                             wj_error *error);
// Fails if it `is_stuck`, or `may_be_gain`.
wj_status wj_mapping_check_travel(const wj_mapping *mapping, wj_error *error);
// Of a mapping without a `range`: fails if `value` is louder than its fader's safe top, or if it
// `may_be_gain`.
wj_status wj_mapping_check_reach(const wj_mapping *mapping, double value, wj_error *error);

// Whether it sets a key that is not live, and so builds its node anew.
static inline bool wj_mapping_sets_fixed_key(const wj_mapping *mapping)
{
    const wj_param *param = mapping->target.param;
    return param && param->type != WJ_MESSAGE && !(param->flags & (WJ_LIVE | WJ_READOUT));
}
