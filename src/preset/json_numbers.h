// A key's numbers as the state file holds them.
#pragma once

#include "preset/params.h"

#include <jansson.h>

// NULL if there is no memory.
json_t *wj_numbers_to_json(const wj_param *param, const wj_value *value);
