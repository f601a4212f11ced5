// The least memory that a graph needs, added up before it allocates any. What a plugin's `create` asks for
// comes on top, and the store checks that.
#pragma once

#include "engine/graph.h"

typedef struct wj_demand {
    const wj_graph *graph;
    uint32_t period;
    wj_footprint needed;
    size_t host_room;
} wj_demand;

// [loader] Starts with the graph's input, for a period that may be shorter than the graph's.
wj_demand wj_demand_start(const wj_graph *graph, uint32_t period);
// [loader] Adds a node that has been configured, and fails if all so far cannot fit.
wj_status wj_demand_add(wj_demand *demand, const wj_vertex *vertex, wj_error *error);
