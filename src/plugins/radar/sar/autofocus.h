// Corrects the track of an image's pulses until the image is sharpest, for both halves of `sar`.
#pragma once

#include "plugins/radar/sar/aperture.h"

enum { WJ_AUTOFOCUS_BYTES = 1024 }; // about what it needs for each pulse of the history

wj_status wj_autofocus_create(wj_node *node, wj_aperture *aperture);
// Leaves the sharpest image in `sum`, and the history as it was.
wj_status wj_autofocus_run(wj_node *node, wj_aperture *aperture);
// Logs what it did to the latest image, unless it has done so.
void wj_autofocus_tell(wj_node *node, wj_autofocus *self);
