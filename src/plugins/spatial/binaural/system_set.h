// The set that a node takes if it names none. The process keeps a copy of it, once it is resampled and
// aligned, since that takes most of a second and every such node of every scene needs the same.
#pragma once

#include "plugins/spatial/binaural/free_field.h"

// All three are for `configure`.
wj_status wj_system_set_find(wj_node *node, char path[PATH_MAX]);
// Fills in the node's bank and `field`, if the copy is of that file as it is now and at the node's rate.
wj_status wj_system_set_recall(wj_node *node, const char *path, wj_free_field *field);
// After wj_free_field_align.
void wj_system_set_keep(const wj_node *node, const char *path, const wj_sofa_set *sets);
