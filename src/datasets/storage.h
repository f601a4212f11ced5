// Where the numbers of an HDF5 dataset lie: in which files, and behind which filters.
#pragma once

#include "datasets/datasets.h"

#include <hdf5.h>

enum { WJ_LZF_FILTER = 32000 };

// Passes on the result of a call to libhdf5, or gives up with the library's cause if it is negative.
int64_t wj_hdf5_must(int64_t result);

// Opens a file without locking it.
hid_t wj_hdf5_open_file(const char *path);
// Whether there is a link of this name, which starts with a slash.
bool wj_hdf5_exists(hid_t file, const char *name);
// Opens a group or a dataset. Each file that a link leads to is asked for first.
hid_t wj_hdf5_open_object(hid_t file, const char *name);
// Asks for the files that hold a dataset's numbers, gives up unless all of them can be read, and gives
// `layout` the rank and size of its chunks. libhdf5 itself would give zeros for what is missing.
void wj_hdf5_check_storage(hid_t dataset, wj_dataset_layout *layout);

// damage.c. Each gives up where the file contradicts itself. A source is one of a virtual dataset.
void wj_hdf5_check_attributes(hid_t object);
void wj_hdf5_check_type(hid_t type);
void wj_hdf5_check_sizes(hid_t dataset, hid_t creation, bool is_source);
