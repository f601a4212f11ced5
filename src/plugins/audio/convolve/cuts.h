// Makes filters from responses: cuts their taps out, brings them to the graph's rate, and lines them up.
//
// Resampled taps ring before the first. Where a filter has no silence or delay to hold that ringing, all of
// the node's filters are delayed by the same amount, which it declares as latency.
#pragma once

#include "base/arena.h"
#include "plugins/audio/convolve/responses.h"

// How a filter is made from a response.
typedef struct wj_cut {
    const wj_response *response;
    uint32_t channel;
    uint32_t offset, length; // in the file's frames; a length of 0 takes the rest
    uint32_t delay;          // in the graph's frames
    float gain;
} wj_cut;

typedef struct wj_cutter {
    wj_node *node;
    uint32_t latency; // that the user declares, in the files' frames
    wj_arena arena;
    void *excerpts, *uses; // search trees, by cut
    struct wj_excerpt *last_excerpt;
    struct wj_use *last_use;
    double lowest_rate_hz, highest_rate_hz; // of the files that filters came from
} wj_cutter;

// Adds a route to the node's setup, which must have room for it and for a filter. Equal cuts share a filter.
wj_status wj_cutter_add_route(wj_cutter *cutter, uint32_t in, uint32_t out, wj_cut cut);
// After the last route: brings the filters to the graph's rate, and sets the node's latency. `stated_hz` is
// the user's `file_rate_hz`, or 0.
wj_status wj_cutter_make_filters(wj_cutter *cutter, double stated_hz);
void wj_cutter_close(wj_cutter *cutter);
