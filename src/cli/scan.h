// Finds out what the libraries in the plugin folders hold, without running their code in this process.
#pragma once

#include "isolation/stand_in.h"

typedef struct wj_scan {
    pid_t pid; // 0 while there is no scanning process
    int socket;
} wj_scan;

// Describes the first of `count` stand-ins, which know only their library so far. One process goes on through
// the rest meanwhile, so ask for them in order. If the library crashes or hangs, this warns and leaves it
// undescribed. There must be no other thread yet.
wj_status wj_scan_next(wj_scan *scan, wj_stand_in *stand_ins, size_t count, wj_error *error);
void wj_scan_end(wj_scan *scan);
