// Keeps each `loudness` node up to date with the volume that it follows, which is one of its values.
#pragma once

#include "engine/graph.h"

// [loader] Before the nodes are created. The host's volume counts as 0 dB until the graph is posted.
void wj_graph_start_volumes(wj_graph *graph);
// [control] Gives a node a volume that has changed, for the same time. `successor` is the graph that takes
// over from this one, or NULL.
void wj_graph_follow_volumes(wj_graph *graph, const wj_graph *successor);
// [loader] The frames that a boost for the host's volume takes from its node to the outputs, at most.
uint32_t wj_graph_rise_lag(const wj_graph *graph);
