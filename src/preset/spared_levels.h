// When a crashed node goes back to earlier values, it must not come back louder. So the keys that may be
// levels stay as they are.
#pragma once

#include "preset/target.h"

#include <jansson.h>

typedef struct wj_level_rule {
    bool may_lower; // an earlier level is taken if it is lower
    size_t lowered; // how many keys that has changed
} wj_level_rule;

// `other`, but with the target's own levels.
json_t *wj_spare_levels(const wj_target *target, json_t *other, wj_level_rule *rule);
