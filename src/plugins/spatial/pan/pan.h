// What the two halves of `pan` share.
#pragma once

#include "plugins/spatial/pan/vbap.h"
#include "plugins/spatial/pan/wfs.h"

typedef struct wj_pan {
    bool is_wfs;
    wj_vbap vbap;
    wj_wfs wfs;
} wj_pan;

#ifndef __cplusplus
extern const wj_half wj_pan_cpu;
#endif
