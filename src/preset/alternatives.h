// Keys that stand in each other's place, as `ir` and `noise` do. A preset's text may give only one of them,
// but a value from outside it puts the other aside. See `instead_of` in param.h.
#pragma once

#include "preset/target.h"

// Call this before a target is given such a value. Any target within its row must then be resolved anew.
wj_status wj_make_way(wj_preset *preset, const wj_target *target, wj_error *error);

// Whether the preset's text gives the row, and another has taken its place.
static inline bool wj_is_put_aside(const wj_node_spec *spec, size_t row)
{
    return spec->written[row].given && !spec->values[row].given;
}
