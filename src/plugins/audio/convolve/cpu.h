// The CPU half of `convolve`. Every period does its share of each level's cycle. Where that would be too much
// for one core, the levels with long cycles go to workers.
#pragma once

#include <warpjack/plugin.h>

extern const wj_half wj_convolve_cpu;
// Ends that half's workers, if it has any.
void wj_convolve_cpu_stop(wj_node *node);
