// Arrays of numbers in files: NumPy's, HDF5 and MATLAB's. Axes are in the order that NumPy, h5py or MATLAB
// shows.
#pragma once

#include "formats/file.h"
#include "formats/scalar.h"

#include <warpjack/frame.h>

enum { WJ_ARRAY_MAX_RANK = WJ_MAX_AXES + 1 };

// What an HDF5 or MATLAB file says of an array beyond its numbers.
typedef struct wj_array_notes {
    char unit[32];          // empty if it names none
    double rate_hz;         // 0 if it names none
    bool has_unclear_rate;  // what should be its rate is no positive number, or there are two that differ
    bool has_samples_first; // a signal is [sample][channel], as Acoular has it
    // Of the data of a DXchange file: its group, and what lies beside it there.
    char scan_group[64];
    bool has_darks, has_flats, has_angles;
    bool is_not_by_view; // it holds sinograms, and has none of those notes
    // In a SOFA file.
    char sofa_convention[48];
    char sofa_type[32];      // of the coordinates
    uint32_t sofa_variables; // a bit for each wj_sofa_variable that the file has
} wj_array_notes;

// Some indices of one axis, with all of the others.
typedef struct wj_slab {
    size_t axis, first, count;
} wj_slab;

typedef struct wj_array {
    size_t rank;
    size_t dims[WJ_ARRAY_MAX_RANK];
    size_t count; // of elements
    bool is_complex;
    bool is_vector; // it has no more than one axis, or is a row or column in a format that has no vectors
    wj_array_notes notes;

    bool open;
    int fd;
    char path[PATH_MAX];
    uint64_t data_offset;
    bool is_fortran;                // the first axis is the fastest in the file
    wj_scalar part;                 // a real number, or half a complex one
    struct wj_array_window *window; // what is in memory; NULL for a .npy in C order
    struct wj_dataset *dataset;     // NULL for a .npy
} wj_array;

static inline size_t wj_array_element_bytes(const wj_array *array)
{
    return array->part.bytes * (array->is_complex ? 2 : 1);
}

static inline size_t wj_array_index_bytes(const wj_array *array, size_t axis)
{
    return array->count / (array->rank ? array->dims[axis] : 1) * wj_array_element_bytes(array);
}

// Decides whether `path`, which the file `outer` leads to, may be read, and notes it as an input.
typedef struct wj_link_gate {
    wj_status (*admit)(void *context, const char *outer, const char *path, wj_error *error);
    void *context;
} wj_link_gate;

// Holds for the arrays that this thread opens from now on. Behind a zeroed gate, none may lead to another
// file.
void wj_array_set_gate(wj_link_gate gate);

// Whether the path is for wj_array_open, rather than for a reader of text, sound or pictures.
bool wj_names_array(const char *path);
// Opens an array of numbers that has at least one element. A .npy in Fortran order is held in memory whole.
wj_status wj_array_open(wj_array *array, const char *path, wj_error *error);
// The same for reading from start to end, which takes a bounded buffer in either order.
wj_status wj_array_open_stream(wj_array *array, const char *path, wj_error *error);
// Turns an array that has not been read yet into [channel][sample], where its format says that it is a signal
// the other way round.
void wj_array_put_channels_first(wj_array *array);
// Reads elements in C order, in the file's own type. `threads` is as for wj_input_read_shared.
wj_status wj_array_read_stored(const wj_array *array, size_t first, size_t count, void *out, uint32_t threads,
                               wj_error *error);
// These read elements in C order, and give two numbers for a complex one.
wj_status wj_array_read_floats(const wj_array *array, size_t first, size_t count, float *out,
                               wj_error *error);
wj_status wj_array_read_doubles(const wj_array *array, size_t first, size_t count, double *out,
                                wj_error *error);
// Fails unless the array can be sound: floats, int16 or int32. Other integers have no agreed full scale.
wj_status wj_array_check_sound(const wj_array *array, wj_error *error);
// Makes that check, and reads floats with integers scaled as a WAV's are, to full scale at 1.
wj_status wj_array_read_sound(const wj_array *array, size_t first, size_t count, float *out, wj_error *error);
// The same for `frames` of each channel c of [channel][sample], to out[c * stride]. An array that is read
// this way is read in no other.
wj_status wj_array_read_channels(const wj_array *array, size_t first, size_t frames, float *out,
                                 size_t stride, wj_error *error);
// Harmless on an array that is zeroed or closed.
void wj_array_close(wj_array *array);
