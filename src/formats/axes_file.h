// The .json beside an array, in which `write` names its axes.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

// x.json for x.npy, or the metadata of a SigMF recording.
void wj_axes_name(const char *array, char path[PATH_MAX + 8]);
// Whether the file holds axes as `write` gives them, and nothing more.
bool wj_is_axes_file(const char *path);
// The rate of a .npy of so many axes, if the file beside it says that the last is time; else 0.
double wj_axes_sample_hz(const char *array, size_t rank);
