// NumPy's .npy files.
#pragma once

#include "formats/array.h"

enum { WJ_NPY_HEADER_BYTES = 192 };

// The elements of frames, and one more.
typedef enum wj_npy_type {
    WJ_NPY_FLOAT32 = WJ_FLOAT32,
    WJ_NPY_COMPLEX64 = WJ_COMPLEX64,
    WJ_NPY_INT64 = WJ_INT64,
    WJ_NPY_FLOAT64,
} wj_npy_type;

// Describes the array in the file that wj_array_open has opened.
wj_status wj_npy_read_header(wj_array *array, uint64_t file_bytes, wj_error *error);

// Writes or rewrites the header. It always takes WJ_NPY_HEADER_BYTES, so an array can grow behind it.
wj_status wj_npy_write_header(wj_output *output, wj_npy_type type, size_t rank, const size_t *dims,
                              wj_error *error);
// Writes a whole array.
wj_status wj_npy_save_floats(const char *path, const float *values, size_t rank, const size_t *dims,
                             wj_error *error);
