// The CPU half of `binaural`: a bank, with the turning of a scene before it.
#pragma once

#include <warpjack/plugin.h>

extern const wj_half wj_binaural_cpu;
