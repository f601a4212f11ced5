// A node whose limits hold the sound back would be of no use if a scene could leave it out. So each scene
// must have it, and lead the same sound through it. The starting preset's are kept as
// {NODE: {"plugin": NAME, "sources": [NODE], "inputs": [[first, end]], "is_only_way": BOOLEAN}}, with the
// sources and input channels that are heard only through the node.
#pragma once

#include "preset/preset.h"

// Adds those of a starting preset to `needed`. Returns false if there is no memory.
bool wj_record_needed_nodes(const wj_preset *preset, struct json_t *needed);
// Fails, naming the node, if a scene lacks one or leads sound round it.
wj_status wj_check_needed_nodes(const wj_preset *scene, struct json_t *needed, wj_error *error);
