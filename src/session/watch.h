// `--watch`: notices when a preset, or a file that it reads, has changed and come to rest. Control thread.
#pragma once

#include "preset/preset.h"

typedef struct wj_watch {
    int64_t looked_ns;
    uint64_t seen, reported; // what the files looked like last time, and when we last said so
} wj_watch;

// Call it often. It returns true once for each change.
bool wj_watch_has_change(wj_watch *watch, const wj_preset *preset);
