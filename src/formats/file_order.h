// The order of numbered files, such as the views of a scan.
#pragma once

#include <warpjack/status.h>

#include <dirent.h>
#include <stddef.h>

// Sorts by the numbers in the names. It refuses names that leave the order in doubt, or that show a file to
// be missing, doubled or not one of the series.
wj_status wj_files_sort(struct dirent **files, size_t count, wj_error *error);
