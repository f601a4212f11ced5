// Keeps a node whose responses are at the scale of integers as far down as its preset turned it.
#pragma once

#include "engine/graph.h"

// [loader] Once the node's values are spread. A `gain_db` that makes up for its `loud_file` becomes the top
// of that key's limits, which faders, OSC and the state file all respect. Without one, the plan fails, or for
// a render of a milder excess warns.
wj_status wj_hold_loud_file(const wj_graph *graph, wj_vertex *vertex, wj_error *error);
