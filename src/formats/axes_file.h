// The .json beside an array, in which `write` or `measure` names its axes.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// x.json for x.npy, or the metadata of a SigMF recording.
void wj_axes_name(const char *array, char path[PATH_MAX + 8]);
// Whether the file holds axes as `write` gives them, and nothing more.
bool wj_is_axes_file(const char *path);

// What it tells of an array's samples. Each is 0 if it does not.
typedef struct wj_axes_notes {
    double sample_hz;     // along the last axis
    double unsigned_zero; // of unsigned I/Q that was saved with its offset
    uint64_t digest;      // XXH3 of the samples that `measure` saved
} wj_axes_notes;

// For a .npy of so many axes.
wj_axes_notes wj_axes_read_notes(const char *array, size_t rank);
