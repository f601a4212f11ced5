// The limits of a run's starting preset last through its scenes, for the nodes and keys of the same names.
// They are kept under "ranges" as {NODE: {KEY: [lowest, highest]}}, and those of a record as
// {NODE: {KEY: {FIELD: [...]}}}. For what is under "needed", see needed_nodes.h.
#pragma once

#include "preset/preset.h"

// Gives a starting preset its `lasting_limits`.
wj_status wj_record_lasting_limits(wj_preset *preset, wj_error *error);
// Fails unless a scene that has been read plays through the nodes that it needs, with their limited keys.
wj_status wj_check_lasting_limits(wj_preset *scene, wj_error *error);
// Narrows the limits of a scene's node, before its values are read. `table` is its own copy of its `params`.
// It fails if that leaves a key no value.
wj_status wj_inherit_limits(wj_preset *scene, wj_node_spec *spec, wj_param *table, wj_error *error);
// Passes a status on. If it is a failure, and the node has inherited limits, the message will say so.
wj_status wj_mention_inherited_limits(const wj_preset *scene, const wj_node_spec *spec, wj_status status,
                                      wj_error *error);
