// Lists of angles, as scanners, spreadsheets and scripts save them.
#pragma once

#include <warpjack/status.h>

#include <stddef.h>

typedef struct wj_angles {
    double *degrees; // the caller frees it, even after a failure
    size_t count;
} wj_angles;

// Reads a .npy vector, or text with the angles in one row, in one column, or in the column that a header
// names. `views` is how many are expected, or 0.
wj_status wj_angles_load(const char *path, size_t max_count, size_t views, wj_angles *angles,
                         wj_error *error);
