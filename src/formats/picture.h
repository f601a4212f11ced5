// Pictures of frames.
#pragma once

#include "formats/file.h"

#include <warpjack/frame.h>

// Writes a frame of two axes as a grey PNG of its magnitude in dB: white at the peak, and black from
// `range_db` below. The first row of the frame is the bottom one, as on a map.
wj_status wj_picture_write(wj_output *output, const wj_shape *shape, const void *frame, double range_db,
                           wj_error *error);
