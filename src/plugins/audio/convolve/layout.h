// Turns routes into the work of each level.
#pragma once

#include <warpjack/plugin.h>

// Chooses the levels for the routes in the node's setup, and fills in its layouts.
wj_status wj_lay_out_convolution(wj_node *node);
