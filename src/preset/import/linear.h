// The nodes that every peer needs: sums, delays and convolutions.
#pragma once

#include "preset/import/filter_files.h"

// A lead that adds to an output.
typedef struct wj_term {
    wj_lead from;
    size_t out;
    double gain;
    size_t delay; // in samples
} wj_term;

// The same through a filter.
typedef struct wj_draft_route {
    wj_term term;
    wj_filter_file file;
    size_t channel; // of the file, from 0
    const char *comment, *place;
} wj_draft_route;

// A factor in dB, no lower than a preset can say, without the noise of rounding.
double wj_draft_db(double gain);

// These write a node, and give a lead for each of the head's outputs. They fill in its plugin.

// Its inputs are the terms' leads, unless the head has `from`. `rows` may be NULL, or has a comment for each
// output. The terms have no delay.
wj_status wj_draft_mix(wj_draft *draft, wj_node_head head, const wj_term *terms, size_t count,
                       const char *const *rows, wj_lead *leads);
// The files must not differ in `format`, where they have one.
wj_status wj_draft_convolve(wj_draft *draft, wj_node_head head, const wj_draft_route *routes, size_t count,
                            wj_lead *leads);

// These write only the nodes that are needed, which may be none.

// Delays each lead, in place.
wj_status wj_draft_delay(wj_draft *draft, const char *name, const size_t *samples, size_t count,
                         wj_lead *leads);
// Adds up the terms, which it changes.
wj_status wj_draft_sum(wj_draft *draft, const char *name, wj_term *terms, size_t count, size_t outputs,
                       const char *const *rows, wj_lead *leads);
