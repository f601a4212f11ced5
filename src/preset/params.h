// Finding parameters by address, and the rules for their values that presets and OSC share.
#pragma once

#include "preset/preset.h"

// The row that the host adds to the table of every signal node.
extern const wj_param wj_bypass_param;
#define WJ_NO_BYPASS "%s protects what follows, and can be bypassed only if its node says 'locked: false'"

// What an address such as "level/gain_db/2" or "image/x/start" names.
typedef struct wj_target {
    size_t node, row;
    const wj_param *param; // the row, or one of its fields
    wj_value *value;
    wj_range range;
    bool is_part; // one number of several
    size_t part;  // from 0; not yet checked against the value's count
} wj_target;

wj_status wj_preset_resolve(const wj_preset *preset, const char *address, wj_target *target, wj_error *error);
// The target that is a whole row.
wj_target wj_preset_target(const wj_preset *preset, size_t node, size_t row);
// The nearest number that the target can hold.
double wj_target_clamp(const wj_target *target, double number);
// Fails for a readout, a key of a locked node, and a bypass that is not allowed.
wj_status wj_target_check_writable(const wj_preset *preset, const wj_target *target, wj_error *error);

size_t wj_table_rows(const wj_param *table);
wj_status wj_table_find(const wj_param *table, const char *owner, const char *name, size_t length,
                        size_t *row, wj_error *error);
bool wj_param_has_default(const wj_param *param);
wj_range wj_param_range(const wj_param *param);
wj_status wj_param_find_choice(const wj_param *param, const char *word, double *number, wj_error *error);

// Gives each per-channel key of a node exactly `channels` values.
wj_status wj_spec_spread(wj_preset *preset, wj_node_spec *spec, size_t channels, wj_error *error);
// Applies the `--set`s for single channels, to values that have been spread.
wj_status wj_spec_set_channels(wj_node_spec *spec, wj_error *error);
// Updates a key that follows another, unless it has been given.
void wj_spec_follow(wj_node_spec *spec, size_t row);
