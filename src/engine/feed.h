// Brings the channels that a node takes into one block, aligned for latency. Loader thread.
#pragma once

#include "engine/graph.h"

// Counts channels and latency. The sources must have been configured.
wj_status wj_feed_plan(const wj_graph *graph, const wj_wiring *wiring, wj_feed *feed, wj_error *error);
// Finds or makes the block, where `taker` can read it. The sources must have been created.
wj_status wj_feed_build(wj_graph *graph, wj_feed *feed, const wj_backend *taker, wj_error *error);
