// A *term* is the response from one of a node's inputs to one of its outputs. The node's latency is taken out
// of it, so paths that meet need no aligning.
#pragma once

#include "engine/graph.h"
#include "response/grid.h"

// Takes the term that the grid holds.
typedef struct wj_term_taker {
    wj_grid *grid;
    wj_status (*take)(void *context, uint32_t in, uint32_t out, wj_error *error);
    void *context;
} wj_term_taker;

// What finding a node's terms takes, roughly.
typedef struct wj_node_cost {
    double terms;
    double steps;      // for each frequency
    double transforms; // of filters
    double taps;       // that are read, or their worth in running the node
} wj_node_cost;
