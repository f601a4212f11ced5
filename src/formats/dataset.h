// Arrays in HDF5 and MATLAB files. A child process reads each one, because the libraries for them can crash
// or loop on a damaged file, and are not safe for threads.
#pragma once

#include "formats/array.h"

// Starts the child, and describes the array at `array->path`. It needs closing even if this fails.
wj_status wj_dataset_open(wj_array *array, wj_error *error);
// Chooses how many indices of an axis to read at a time, and gives the memory that they will go to. `bytes`
// of them are enough, unless the file is stored in larger chunks.
wj_status wj_dataset_make_room(const wj_array *array, size_t axis, size_t bytes, size_t *span,
                               unsigned char **room, wj_error *error);
wj_status wj_dataset_read(const wj_array *array, wj_slab slab, wj_error *error);
void wj_dataset_close(wj_array *array);
