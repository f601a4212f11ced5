// The values that differ from what the preset's text says, kept by node name across loads and in the state
// file:
//
//     {"level": {"plugin": "gain", "keys": {"gain_db": {"preset": -12, "value": [-3, -6]}}}}
//
// A change applies only while the preset still says what it said then, so a value that was edited there wins.
// In a record or a matrix, that goes for each part by itself.
#pragma once

#include "preset/preset.h"
#include "preset/target.h"

#include <jansson.h>

// A row as the preset's text has it. NULL if there is no memory.
json_t *wj_written_to_json(const wj_preset *preset, wj_target row);

// [control] Brings the entries of this preset's nodes up to date. Those of other nodes stay, for when they
// return.
wj_status wj_changes_record(json_t *changes, const wj_preset *preset, wj_error *error);
wj_status wj_changes_record_node(json_t *changes, const wj_preset *preset, size_t node, wj_error *error);
// [control] A copy of a node's entry that has its present bypass, which no plugin sees, and the levels that
// `how` says. JSON's null stands for no entry. NULL if there is no memory.
json_t *wj_changes_spare(const json_t *entry, const wj_preset *preset, size_t node, wj_sparing how);
// [control] A copy of the entry `older`, with each value that the node has been given since it had the entry
// `since`. NULL if there is no memory.
json_t *wj_changes_add_later(const json_t *older, const json_t *since, const wj_preset *preset, size_t node);
// [control] Gives the node that entry.
wj_status wj_changes_put(json_t *changes, const char *name, json_t *entry, wj_error *error);

// [loader] Applies the fixed keys, before the preset is planned.
wj_status wj_changes_apply_fixed(const json_t *changes, bool skips_lost_files, wj_preset *preset,
                                 wj_error *error);
// [loader] Applies the live fields of records early, since an LV2 plugin's latency may depend on them.
wj_status wj_changes_apply_records(const json_t *changes, wj_preset *preset, wj_error *error);
// [loader] The same for one row. If the change is undone meanwhile, wj_changes_apply_live undoes it too.
wj_status wj_changes_apply_early(const json_t *changes, wj_preset *preset, size_t node, size_t row,
                                 wj_error *error);
// [loader] The value that a live key of one number will take over, or else its own.
wj_status wj_changes_peek(const json_t *changes, const wj_preset *preset, size_t node, size_t row,
                          double *number, wj_error *error);
// [control] Makes the changes to `gain_db` that were made under another text hold for this one too, in each
// channel that they leave quieter than it has.
wj_status wj_changes_keep_lower_gains(json_t *changes, const wj_preset *preset, wj_error *error);
// [control] Applies the live keys, within their limits, once it is planned. `--set` wins over them.
void wj_changes_apply_live(const json_t *changes, wj_preset *preset);

// A copy for the state file, without the paths of written files. NULL if there is no memory.
json_t *wj_changes_copy_lasting(const json_t *changes);
// Fails unless `changes` has the form above.
wj_status wj_changes_check(const json_t *changes, wj_error *error);
