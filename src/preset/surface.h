// A preset's `osc: {map: ...}`: the addresses of a control surface, and what each stands for.
#pragma once

#include "preset/mapping.h"

enum { WJ_MAX_MAPPED_ARGUMENTS = 64 };

typedef struct wj_surface_control {
    const char *address;
    wj_mapping *mappings; // one for each argument if there are several, as for the axes of an XY pad
    size_t count;
} wj_surface_control;

// Once the values have their final shape: finds what each mapping leads to.
wj_status wj_surface_resolve(wj_preset *preset, wj_error *error);
// The control at an address, or NULL.
const wj_surface_control *wj_surface_find(const wj_preset *preset, const char *address);
