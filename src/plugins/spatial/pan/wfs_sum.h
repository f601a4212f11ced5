// The CPU's kernel for wave field synthesis. See base/cpu.h.
#pragma once

#include "base/cpu.h"
#include "plugins/spatial/pan/field.h"

// [process] Takes one source's period into its lines, and adds its voices to the output.
typedef void wj_wfs_summer(const wj_wfs_field *field, size_t source, const wj_block *block);
WJ_DECLARE_KERNEL(wj_wfs_summer, wj_wfs_sum);
