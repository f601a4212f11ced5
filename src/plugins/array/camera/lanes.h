// The kernels of `camera` on the CPU.
#pragma once

#include "base/cpu.h"
#include "plugins/array/camera/camera.h"

// Sets the map at the WJ_CAMERA_LANES pixels from `pixel` on. `scratch` is [mics][2][WJ_CAMERA_LANES].
typedef void wj_camera_mapper(const wj_camera_work *work, size_t pixel, float *scratch);
WJ_DECLARE_KERNEL(wj_camera_mapper, wj_camera_map_band);
WJ_DECLARE_KERNEL(wj_camera_mapper, wj_camera_map_cross);
