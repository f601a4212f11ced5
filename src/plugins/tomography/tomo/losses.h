// What becomes of a scan that lacks views.
#pragma once

#include "plugins/tomography/tomo/scan.h"

// Whether the views so far give densities that are right to within half a percent.
bool wj_losses_are_slight(const wj_tomo_setup *setup, const wj_scan *self);
// At the end of such a scan. It makes up for what it can, warns, and tells whether the volume is to be left
// out.
wj_status wj_losses_handle(wj_node *node, wj_scan *self, bool *is_left_out);
