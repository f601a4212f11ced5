// What warpjack and the program warpjack-datasets say to each other, a packet at a time.
//
// The program is started with a file and the name of a dataset, which may be empty. It reports each other
// file that the dataset leads to, and waits for a byte that lets it go on. Then it describes the dataset, and
// fills each slab that it is asked for. After a failure it ends.
#pragma once

#include "formats/array.h"

#define WJ_DATASET_PROGRAM "warpjack-datasets"

// The descriptors that the program is given: the socket, and the memory that slabs go to.
enum { WJ_DATASET_SOCKET = 3, WJ_DATASET_MEMORY };

// Axes are in the file's order here, so the last is the fastest.
typedef struct wj_dataset_layout {
    size_t rank;
    size_t dims[WJ_ARRAY_MAX_RANK];
    size_t chunk[WJ_ARRAY_MAX_RANK]; // the block that is stored as one; zeros if there is none
    wj_scalar part;
    bool is_complex;
    bool is_matlab; // which shows the axes in reverse
    wj_array_notes notes;
} wj_dataset_layout;

typedef enum wj_report_kind {
    WJ_REPORT_FAILURE,
    WJ_REPORT_FILE,
    WJ_REPORT_LAYOUT,
    WJ_REPORT_SLAB,
} wj_report_kind;

typedef struct wj_dataset_report {
    wj_report_kind kind;
    char text[PATH_MAX]; // the cause of a failure, or the path of a file
    wj_dataset_layout layout;
} wj_dataset_report;
