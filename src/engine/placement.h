// Which child process a new isolated node goes in. Loader thread.
#pragma once

#include "engine/graph.h"

// The nodes that come before `vertex` must have been planned. `previous` may be NULL.
wj_placement wj_find_placement(const wj_graph *graph, const wj_vertex *vertex, const wj_graph *previous);
