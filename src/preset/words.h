// What users may write in place of a key's name or of a bare number: labels, and numbers with a unit.
#pragma once

#include <warpjack/plugin.h>

// The row that a preset means by `key`: the one of that name, or else the only one with that label. NULL if
// there is none.
const wj_param *wj_table_match(const wj_param *table, const char *key);
bool wj_param_has_label(const wj_param *param, const char *label);

// Finds the number of one of the key's `points` by its label, or fails with a list of them.
wj_status wj_param_find_point(const wj_param *param, const char *label, double *number, wj_error *error);
// Whether a label, such as "4", reads as a number that the key can take and that is not the label's own.
bool wj_param_has_misleading_label(const wj_param *param);

// Reads a number, which may be followed by the key's unit or one that converts to it: "-6 dB", "2 kHz".
bool wj_parse_quantity(const wj_param *param, const char *text, double *number);
