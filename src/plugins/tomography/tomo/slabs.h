// A volume that is too large for the device. It lies on the host, and the device holds one slab of its slices
// at a time. Each pass over the slabs moves the whole volume across the bus, so groups of views wait on the
// device until no more fit.
#pragma once

#include "plugins/tomography/tomo/scan.h"

// [configure] Sets `slab_slices` and the output's `is_on_host`, for the memory that the volume may take.
void wj_slabs_plan(wj_node *node, wj_tomo_setup *setup, double memory_bytes);
// [create] Takes the place of allocating the scan's `volume` and `arranged`.
wj_status wj_slabs_create(wj_node *node, wj_scan *scan);
// Has the scan's group wait, and gives the scan room for the next. If there is none, it makes a pass.
wj_status wj_slabs_add_group(wj_node *node, wj_scan *scan);
// Adds the groups that wait to the whole volume.
wj_status wj_slabs_pass(wj_node *node, wj_scan *scan);
// Drops them instead.
void wj_slabs_forget(wj_scan *scan);
