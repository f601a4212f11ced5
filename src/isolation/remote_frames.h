// The half of a frame plugin's stand-in. The frames' data go through the node's region, and the rest through
// the frame socket. Such a node has a child to itself, since its calls nest with those of the nodes after it.
#pragma once

#include <warpjack/plugin.h>

// Fills in the functions of the frame thread, but for `publish`.
void wj_remote_frames_fill_half(wj_half *half);
