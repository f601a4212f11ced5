// A BruteFIR configuration, once it is read: brutefir_read.c fills it in, and brutefir.c makes nodes of it.
#pragma once

#include "preset/import/linear.h"

enum { WJ_BF_MOST = WJ_DRAFT_CHANNELS }; // of each kind of structure

// What a filter takes from or gives to, by its number.
typedef struct wj_bf_links {
    size_t count;
    struct {
        size_t number;
        double gain;
    } at[WJ_BF_MOST];
} wj_bf_links;

typedef struct wj_bf_coeff {
    const char *name, *place;
    wj_file_request request; // without a name, it is a single tap
    double gain;
} wj_bf_coeff;

typedef struct wj_bf_filter {
    const char *name, *place;
    const wj_bf_coeff *coeff; // NULL if it only mixes
    size_t delay;             // in samples
    wj_bf_links inputs, sources, outputs;
} wj_bf_filter;

// The named channels of the inputs or of the outputs. Several may share a port.
typedef struct wj_bf_side {
    size_t count, port_count;
    const char *names[WJ_BF_MOST];
    size_t ports[WJ_BF_MOST], delays[WJ_BF_MOST];
    bool mutes[WJ_BF_MOST];
} wj_bf_side;

typedef struct wj_bf_rig {
    size_t length; // of every filter, with its delay
    double safety_limit_db;
    wj_bf_side sides[2];
    wj_bf_coeff coeffs[WJ_BF_MOST];
    wj_bf_filter filters[WJ_BF_MOST];
    size_t coeff_count, filter_count;
} wj_bf_rig;

// `rig` starts as zeros. It also tells the draft of the devices.
wj_status wj_bf_read_rig(wj_draft *draft, char *text, wj_bf_rig *rig);
