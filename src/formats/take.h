// Recordings: float32 WAV files that replace nothing, and are whole after every write.
#pragma once

#include "formats/encoder.h"

enum { WJ_TAKE_MAX_CHANNELS = 1024 };

// The owner sets the first three fields and zeroes the rest. One of these serves for many takes in turn.
typedef struct wj_take {
    char pattern[PATH_MAX];
    uint32_t channels, rate_hz;

    wj_output output;
    wj_encoder encoder;
    unsigned number; // of the latest take
    uint64_t frames, header_bytes;
    size_t unsynced_bytes;
} wj_take;

// A pattern ends in .wav, and its last part may hold {time}.
wj_status wj_take_check_pattern(const char *pattern, wj_error *error);
// Creates the first of NAME.wav, NAME-2.wav and so on that is free; see names.h.
wj_status wj_take_open(wj_take *take, wj_error *error);
// Writes interleaved frames from frame `first` on; a gap before them is silence. After a failure the take
// holds the frames that fitted, and may be written further.
wj_status wj_take_write(wj_take *take, uint64_t first, const float *samples, size_t frames, wj_error *error);
// Returns once the take is on the disk, or removes it if it is empty. Harmless on one that is not open.
wj_status wj_take_close(wj_take *take, wj_error *error);
