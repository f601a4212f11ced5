// The order of numbered files, such as the views of a scan.
#pragma once

#include <warpjack/status.h>

#include <dirent.h>
#include <limits.h>
#include <stddef.h>

// What the numbers that gave the order say of the series.
typedef struct wj_numbering {
    char gap[2 * NAME_MAX + 96]; // words on why a file may be missing; empty if the steps are even
    double first, last;          // both 0 if they merely count the files
} wj_numbering;

// Sorts by the numbers in the names. It refuses names that leave the order in doubt, or that show a file to
// be doubled or not one of the series.
wj_status wj_files_sort(struct dirent **files, size_t count, wj_numbering *numbering, wj_error *error);
