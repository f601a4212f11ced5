// Addresses. A node's values form a tree of records and lists, and a target is a place in it.
#pragma once

#include "preset/preset.h"

enum { WJ_MAX_ADDRESS_LENGTH = 255 };

#define WJ_NO_BYPASS "%s protects what follows, and can be bypassed only if its node says 'locked: false'"

// What an address such as "level/gain_db/2" or "tone/bands/3/hz" names.
typedef struct wj_target {
    size_t node, row;
    const wj_param *param; // the row, or one of its fields
    wj_value *value;
    wj_range range;
    size_t field; // the place of `param` in its record, or 0
    bool is_item; // one item of a list, which shares the list's `param`
    bool is_part; // one number of several
    size_t part;  // from 0; not yet checked against the value's count
} wj_target;

wj_status wj_preset_resolve(const wj_preset *preset, const char *address, wj_target *target, wj_error *error);
// The same among the values as the preset's text has them.
wj_status wj_preset_resolve_written(const wj_preset *preset, const char *address, wj_target *target,
                                    wj_error *error);
// The target that is a whole row.
wj_target wj_preset_target(const wj_preset *preset, size_t node, size_t row);

// The items of a list, or the fields of a record. Anything else has no children.
size_t wj_target_children(const wj_target *target);
wj_target wj_target_child(const wj_target *target, size_t index);

// Calls `visit` for each target without children at or below this one. `address` is this one's.
typedef wj_status wj_visitor(void *context, const wj_target *leaf, const char *address);
wj_status wj_target_visit(const wj_target *target, const char *address, wj_visitor *visit, void *context);

// The nearest number that the target can hold.
double wj_target_clamp(const wj_target *target, double number);
wj_status wj_spec_check_unlocked(const wj_node_spec *spec, wj_error *error);
// Fails for a readout, a key of a locked node or for the preset only, and the bypass of a node that protects.
wj_status wj_target_check_writable(const wj_preset *preset, const wj_target *target, wj_error *error);

static inline bool wj_target_is_list(const wj_target *target)
{
    return target->param->flags & WJ_LIST && !target->is_item;
}

static inline bool wj_target_has_numbers(const wj_target *target)
{
    return target->param->type <= WJ_CHOICE && !wj_target_is_list(target);
}

// Whether it is a record, a list of records or a matrix, whose parts are read, set and kept one by one.
static inline bool wj_is_tree(const wj_target *target)
{
    return target->param->type == WJ_RECORD ||
           (wj_target_is_list(target) && target->param->type <= WJ_CHOICE);
}

// One message can set or ask for all its cells.
static inline bool wj_is_live_matrix(const wj_target *target)
{
    return wj_target_is_list(target) && target->param->type <= WJ_CHOICE && target->param->flags & WJ_LIVE;
}

// Fails with the address of a part. `verb` is what the user tried to do with the whole.
wj_status wj_refuse_tree(const char *verb, const wj_target *target, wj_error *error);
