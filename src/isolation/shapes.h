// Shapes and batches of frames in a message. See ipc.h for what it means to carry something.
#pragma once

#include "isolation/ipc.h"

#include <warpjack/plugin.h>

// [loader] The names of columns that are read last as long as the process, and equal lists are one list.
void wj_ipc_carry_shape(wj_ipc *ipc, wj_shape *shape);
// Carries all but the data. One that is read is sure to keep to the shape, unless the message has failed.
void wj_ipc_carry_batch(wj_ipc *ipc, const wj_shape *shape, wj_batch *batch);
