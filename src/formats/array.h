// Arrays of numbers in files, whatever the format.
#pragma once

#include "formats/file.h"
#include "formats/scalar.h"

#include <warpjack/frame.h>

enum { WJ_ARRAY_MAX_RANK = WJ_MAX_AXES + 1 };

typedef struct wj_array {
    size_t rank;
    size_t dims[WJ_ARRAY_MAX_RANK];
    size_t count; // of elements
    bool is_complex;
    bool is_vector; // it has no more than one axis, or is a row or column in a format that has no vectors

    bool open;
    int fd;
    char path[PATH_MAX];
    uint64_t data_offset;
    bool is_fortran;
    wj_scalar part;                 // a real number, or half a complex one
    struct wj_array_window *window; // what is in memory of an array in Fortran order
} wj_array;

static inline size_t wj_array_element_bytes(const wj_array *array)
{
    return array->part.bytes * (array->is_complex ? 2 : 1);
}

// Whether the path is for wj_array_open, rather than for a reader of text, sound or pictures.
bool wj_names_array(const char *path);
// Opens an array of numbers that has at least one element. One in Fortran order is held in memory whole.
wj_status wj_array_open(wj_array *array, const char *path, wj_error *error);
// The same for reading from start to end, which takes a bounded buffer in either order.
wj_status wj_array_open_stream(wj_array *array, const char *path, wj_error *error);
// These read elements in C order, and give two numbers for a complex one.
wj_status wj_array_read_floats(const wj_array *array, size_t first, size_t count, float *out,
                               wj_error *error);
wj_status wj_array_read_doubles(const wj_array *array, size_t first, size_t count, double *out,
                                wj_error *error);
// Fails unless the array can be sound: floats, int16 or int32. Other integers have no agreed full scale.
wj_status wj_array_check_sound(const wj_array *array, wj_error *error);
// Makes that check, and reads floats with integers scaled as a WAV's are, to full scale at 1.
wj_status wj_array_read_sound(const wj_array *array, size_t first, size_t count, float *out, wj_error *error);
// Harmless on an array that is zeroed or closed.
void wj_array_close(wj_array *array);
