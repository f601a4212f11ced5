// Frames that were cut by a sync are saved with a second file, whose name ends in -sync. It has a record for
// each place in the first, so it grows with it, as metadata that is saved whole could not.
#pragma once

#include "formats/file.h"

#include <warpjack/frame.h>

#define WJ_SYNC_SUFFIX "-sync"

// The record beside a SigMF recording.
typedef struct wj_sync_record {
    double time_s, ramp_s, period_s, edge;
} wj_sync_record;

// The record beside a .npy or a TIFF. Those hold no rate, and other programs save over them.
typedef struct wj_array_sync_record {
    wj_sync_record sync;
    double sample_hz; // 0 unless the frame's last axis is time
    uint64_t digest;  // of the frame
} wj_array_sync_record;

// FNV-1a.
uint64_t wj_sync_digest(const void *frame, size_t bytes);
// Reads the record that starts at `offset`, and refuses one that no sync could give.
wj_status wj_sync_read(int fd, const char *path, uint64_t offset, double *time_s, wj_details *details,
                       wj_error *error);
