// The .json beside an array, in which `write`, `render` or `measure` names its axes.
#pragma once

#include "formats/array.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

// x.json for x.npy, or the metadata of a SigMF recording.
void wj_axes_name(const char *array, char path[PATH_MAX + 8]);
// Whether the file holds axes as `write` gives them, and nothing more.
bool wj_is_axes_file(const char *path);

// What it tells of an array's samples. Each is 0 if it does not.
typedef struct wj_axes_notes {
    double sample_hz;     // along the last axis
    double unsigned_zero; // of unsigned I/Q that was saved with its offset
    bool is_checked;      // against the array's digest or length
} wj_axes_notes;

// Only a .npy has them. Those of an array that it has replaced are left out, with a warning.
wj_axes_notes wj_axes_read_notes(const wj_array *array);
// The rate in whole hertz, for an array that is to be heard; or 0. It must be known to be of these samples.
double wj_axes_read_sound_rate(const wj_array *array);

// Fails if wj_axes_save_rate would replace a file of another kind.
wj_status wj_axes_check_rate_file(const char *array, wj_error *error);
// Notes the rate of a finished .npy of sound in x.npy.json. `names` are those of the axes before time, and
// end with NULL.
wj_status wj_axes_save_rate(const char *array, const char *const *names, double rate_hz, wj_error *error);
