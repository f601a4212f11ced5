// Acoular's XML for microphones: a <pos/> for each, with its x, y and z or with its factor. No entity is
// expanded, and nothing but `path` is opened.
#pragma once

#include "formats/table/table.h"

// Gives rows of x, y and z in metres.
wj_status wj_acoular_load_mics(const char *path, wj_table *table, wj_error *error);
// Gives rows of one number.
wj_status wj_acoular_load_factors(const char *path, wj_table *table, wj_error *error);
