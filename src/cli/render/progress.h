// A progress bar on standard error, if that is a terminal.
#pragma once

#include <stdint.h>

typedef struct wj_progress {
    int64_t start_ns, drawn_ns;
} wj_progress;

// Cheap enough to call for every period. A negative fraction means that the end is not known.
void wj_progress_show(wj_progress *progress, double fraction);
void wj_progress_clear(wj_progress *progress);
