// NumPy's .npy files.
#pragma once

#include "formats/file.h"
#include "formats/scalar.h"

#include <warpjack/frame.h>

enum { WJ_NPY_MAX_RANK = WJ_MAX_AXES + 1, WJ_NPY_HEADER_BYTES = 192 };

typedef struct wj_npy {
    size_t rank;
    size_t dims[WJ_NPY_MAX_RANK];
    size_t count; // of elements
    bool is_complex;

    bool open;
    int fd;
    char path[PATH_MAX];
    uint64_t data_offset;
    wj_scalar part;               // a real number, or half a complex one
    struct wj_npy_window *window; // what is in memory of an array in Fortran order
} wj_npy;

// Opens an array of numbers that has at least one element. One in Fortran order is held in memory whole.
wj_status wj_npy_open(wj_npy *npy, const char *path, wj_error *error);
// The same for reading from start to end, which takes a bounded buffer in either order.
wj_status wj_npy_open_stream(wj_npy *npy, const char *path, wj_error *error);
// These read elements in C order, and give two numbers for a complex one.
wj_status wj_npy_read_floats(const wj_npy *npy, size_t first, size_t count, float *out, wj_error *error);
wj_status wj_npy_read_doubles(const wj_npy *npy, size_t first, size_t count, double *out, wj_error *error);
// Fails unless the array can be sound: floats, int16 or int32. Other integers have no agreed full scale.
wj_status wj_npy_check_sound(const wj_npy *npy, wj_error *error);
// Makes that check, and reads floats with integers scaled as a WAV's are, to full scale at 1.
wj_status wj_npy_read_sound(const wj_npy *npy, size_t first, size_t count, float *out, wj_error *error);
// Harmless on an array that is zeroed or closed.
void wj_npy_close(wj_npy *npy);

// Writes or rewrites the header. It always takes WJ_NPY_HEADER_BYTES, so an array can grow behind it.
wj_status wj_npy_write_header(wj_output *output, wj_element element, size_t rank, const size_t *dims,
                              wj_error *error);
// Writes a whole array.
wj_status wj_npy_save_floats(const char *path, const float *values, size_t rank, const size_t *dims,
                             wj_error *error);
