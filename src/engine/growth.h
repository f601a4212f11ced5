// A `delay` and a `filter` take their size from live values. So a new one is sized for the values that it
// will take over, and not only for its preset's. Loader thread.
#pragma once

#include "engine/graph.h"

// Before `configure`. `former` is the node that would have been kept but for a new rate or period, or NULL.
wj_status wj_size_for_kept_values(wj_graph *graph, wj_vertex *vertex, const wj_node *former, wj_error *error);
// After `configure`, for a node that takes the place of one that was outgrown.
wj_status wj_keep_grown_size(wj_graph *graph, wj_vertex *vertex, wj_error *error);
