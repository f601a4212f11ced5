// What share of the integral over angles each view stands for.
#pragma once

#include "plugins/tomography/tomo/scan.h"

// [configure] Fills in the setup's `views`, `short_arc` and `may_be_offset` from `view_count` angles in any
// order. `pixel` is a pixel's size at the axis.
wj_status wj_orbit_plan(wj_node *node, const double *degrees, double pixel, wj_tomo_setup *setup);
