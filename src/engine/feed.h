// Brings the channels that a node reads into one block, aligned for latency. Loader thread.
#pragma once

#include "engine/graph.h"

typedef struct wj_lines {
    unsigned references;
    wj_store store;
    float *samples;
} wj_lines;

// Counts channels and latency. The sources must have been configured.
wj_status wj_feed_plan(const wj_graph *graph, const wj_wiring *wiring, wj_feed *feed, wj_error *error);
// Finds or makes the block, where `reader` can read it; NULL is the ports. The sources must have been
// created. If `old`, a feed of `previous` or NULL, is the same feed, the samples in its delays carry over.
wj_status wj_feed_build(wj_graph *graph, wj_feed *feed, const wj_instance *reader, const wj_graph *previous,
                        const wj_feed *old, wj_error *error);
void wj_feed_free(wj_feed *feed);
