// When the sound of a response arrives.
#pragma once

#include "plugins/audio/convolve/setup.h"

// [configure] Gives the delay, in frames and their fractions, at which each response is most like its own
// minimum-phase version. None is longer than `taps`.
wj_status wj_find_arrivals(wj_node *node, const wj_fir *responses, size_t count, uint32_t taps,
                           float *arrivals);
