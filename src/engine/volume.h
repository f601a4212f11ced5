// Keeps each `loudness` node up to date with the volume that it follows, which is one of its values.
#pragma once

#include "engine/graph.h"

// [loader] Refuses a followed `gain` that comes later than its `loudness`, since its rise cannot wait.
wj_status wj_graph_check_volumes(const wj_graph *graph, wj_error *error);
// [loader] Before the nodes are created. The host's volume counts as 0 dB until the graph is posted.
void wj_graph_start_volumes(wj_graph *graph);
// [control] Gives a node a volume that has changed, for the same time. `successor` is the graph that takes
// over from this one, or NULL. It also keeps the nodes' `wait_ms` and the plan's `boost` up to date.
void wj_graph_follow_volumes(wj_graph *graph, const wj_graph *successor);
