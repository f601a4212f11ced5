// `center: auto`, for both halves of `tomo`: brings some lines of the kept views to the host, and finds the
// axis in them.
#pragma once

#include "plugins/tomography/tomo/scan.h"

// Sets `center` and its readout. If the views do not show it, it is left alone. For a scan that
// `is_finished`, a render then fails, and a live run is warned.
wj_status wj_axis_find(wj_node *node, const wj_scan *scan, bool is_finished, double *center);
