// Gives the frames of a .npy or a TIFF the edges and times that `write` saved beside them.
#pragma once

#include "plugins/io/intake.h"
#include "plugins/io/stack.h"

typedef struct wj_array_sync {
    bool is_open;
    int fd;
    char path[PATH_MAX + 8];
    double sample_hz; // as recorded, or 0
} wj_array_sync;

// [configure] If the stack's `file` has a sync file, this opens it, and the output gets the sync and its
// rate.
wj_status wj_array_sync_open(wj_array_sync *self, wj_node *node, const wj_stack *stack, const char *file);
// [the source's thread] Commits the claimed frames, which are those from `first` on, less any that stand for
// dropped ones. It fails at a frame that is not the one that was saved.
wj_status wj_array_sync_commit(const wj_array_sync *self, wj_node *node, char *frames, size_t first,
                               size_t count, wj_error *error);
// [frame] An intake's `annotate`.
wj_status wj_array_sync_annotate(const wj_array_sync *self, wj_node *node, wj_stamp *stamp,
                                 wj_details *details);
void wj_array_sync_close(wj_array_sync *self);
