// Which channels `camera` hears, and by what factors.
#pragma once

#include "plugins/array/camera/camera.h"

// [configure] Fills `inputs`, which has room for all `channels`, and gives how many are not skipped.
wj_status wj_camera_read_inputs(wj_node *node, const wj_value *skip, const wj_value *calibration,
                                uint32_t channels, wj_camera_input *inputs, uint32_t *count);
