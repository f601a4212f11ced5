// The program that reads one array of an HDF5 or MATLAB file for warpjack; see formats/dataset_protocol.h.
// It ends at its first failure, so nothing here returns one or cleans up after one.
#pragma once

#include "base/message.h"
#include "formats/dataset_protocol.h"

// Gives warpjack the cause, which follows "cannot read FILE: ", and ends.
_Noreturn void wj_give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Returns only if the file may be read.
void wj_ask_for_file(const char *path);
// Ends the program if it computes much longer from now on than so many bytes could take.
void wj_allow_work(double bytes);

// The arrays of a file, to choose from or to show to the user.
typedef struct wj_listing {
    size_t count, shown;
    size_t candidates; // those of more than one number
    char choice[PATH_MAX];
    char text[640];
} wj_listing;

// `dims` are as the user sees them, and NULL for a link to another file.
void wj_listing_add(wj_listing *listing, const char *name, const size_t *dims, size_t rank);
// The name of the only candidate.
const char *wj_listing_choose(const wj_listing *listing);
_Noreturn void wj_listing_refuse(const wj_listing *listing, const char *cause);

// Says whether there is a variable or field at `path`. It sets `number` only if that is one real number.
typedef bool (*wj_number_finder)(void *file, const char *path, double *number);
// Looks for a rate in the struct or group that holds `array`, and then farther out. Both paths are parted by
// slashes.
void wj_note_rate(const char *array, wj_number_finder find_number, void *file, wj_array_notes *notes);

// `name` is empty, or starts with a slash. Each `read` writes a slab of the dataset that was opened.
void wj_hdf5_open(const char *path, const char *name, bool is_matlab, wj_dataset_layout *layout);
void wj_hdf5_read(const wj_dataset_layout *layout, wj_slab slab, void *out);
// MATLAB's own formats, before version 7.3.
void wj_matlab_open(const char *path, const char *name, wj_dataset_layout *layout);
void wj_matlab_read(const wj_dataset_layout *layout, wj_slab slab, void *out);

#define WJ_MATLAB_TAKES "it takes a full numeric array, as a variable or a field of a single struct"
