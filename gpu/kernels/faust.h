// The kernels that go before and after a Faust program's own.
#pragma once

#include "plugins/faust/rack.h"

#ifdef __cplusplus
extern "C" {
#endif

// Turns the period's MIDI into the notes of each voice.
wj_status wj_faust_launch_voices(wj_node *node, const wj_faust_keyboard *keyboard, const wj_block *block);
// Sums `samples`, which are [output][frame][instance], into the block's output.
wj_status wj_faust_launch_sum(wj_node *node, const float *samples, const wj_block *block);

#ifdef __cplusplus
}
#endif
