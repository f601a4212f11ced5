// From what the preset's text says to values that a node may change. Nodes that name the same long list, by
// an alias or a file, share it in `written`, so what they need in all is known before it is taken.
#pragma once

#include "preset/preset.h"

// Gives these nodes `values` of their own, or fails before it starts if those cannot fit in memory. The
// numbers of a per-channel or per-voice key stay shared with `written` until they are spread.
wj_status wj_copy_written(wj_preset *preset, wj_node_spec *specs, size_t count, wj_error *error);
// Gives one value a copy of all that it points to, so that no two of its parts share anything.
wj_status wj_copy_value(wj_preset *preset, const wj_param *param, wj_value *value, wj_error *error);
