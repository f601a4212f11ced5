// Follows each channel of a planned graph's locked nodes to the ports. A route is a digest of the locked
// channels that a signal has come through, and of the nodes that could have changed it or mixed it with
// others since. So two channels have the same route if they carry the same locked signal. Loader thread.
#pragma once

#include "engine/graph.h"

// The route of a channel that has come through no locked node.
#define WJ_FREE_ROUTE UINT64_C(0)

typedef struct wj_routes {
    const wj_graph *graph;
    wj_store store;
    struct wj_node_routes *nodes;
    const uint64_t *ports; // one for each output
} wj_routes;

// `is_locked` says for each of the graph's nodes whether to follow it.
wj_status wj_routes_trace(wj_routes *routes, const wj_graph *graph, const bool *is_locked, wj_error *error);
// One digest of all the routes into a node, in order. It is WJ_FREE_ROUTE if they all are.
uint64_t wj_routes_into(const wj_routes *routes, const wj_vertex *vertex);
void wj_routes_free(wj_routes *routes);

// Whether each of the node's outputs can carry only the input of the same number.
bool wj_keeps_channels(const wj_vertex *vertex);
