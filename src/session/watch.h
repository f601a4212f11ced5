// `--watch`: notices when a preset, or a file that it reads, has changed and then stopped changing. Control
// thread.
#pragma once

#include "preset/preset.h"

#include <jansson.h>

// What a set of files looked like last time, and when we last said that it had changed.
typedef struct wj_watch_history {
    uint64_t seen, reported;
} wj_watch_history;

typedef struct wj_watch {
    int64_t looked_ns;
    wj_watch_history playing, missed;
} wj_watch;

// Call it often. It returns true once for each change. `missed` is NULL, or has the stamp of each file that a
// failed reload tried, by its path; one of those may not have been there yet.
bool wj_watch_has_change(wj_watch *watch, const wj_preset *preset, json_t *missed);
