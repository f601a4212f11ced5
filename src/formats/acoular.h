// Acoular's XML for the places of microphones: a <pos x="" y="" z=""/> for each.
#pragma once

#include "formats/table/table.h"

// Gives rows of x, y and z in metres. No entity is expanded, and nothing but `path` is opened.
wj_status wj_acoular_load_mics(const char *path, wj_table *table, wj_error *error);
