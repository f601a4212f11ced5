// The CUDA half of `oscillator` with `voices`.
#pragma once

#include "plugins/audio/oscillator/keyboard.h"

// `samples` is [period][voices], and all zeros between periods.
wj_status launch_keyboard(wj_node *node, const wj_keyboard &keyboard, float *samples, const wj_block &block);
