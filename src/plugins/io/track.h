// A sound file as `play` hears it: interleaved chunks at the graph's rate, once through or round and round.
#pragma once

#include "dsp/resample.h"
#include "formats/sound.h"

enum { WJ_TRACK_CHUNK = 2048, WJ_TRACK_MAX_CHANNELS = 1024 };

typedef struct wj_track {
    size_t channels;
    uint64_t frames; // of one pass, at the graph's rate
    double length_s;
    bool loops;
    bool was_mended; // NaN or infinity has been replaced by 0

    char path[PATH_MAX];
    wj_sound_reader file;
    double file_rate_hz, rate_hz;
    wj_resampler *resampler; // NULL if the rates agree
    float *planar, *source;  // a chunk of the file, as it is read and interleaved
    size_t source_left;      // frames that the resampler has yet to take
    uint64_t given;          // frames at the graph's rate, counted from the file's start
} wj_track;

// The track starts zeroed, and is closed whatever the result.
wj_status wj_track_open(wj_track *track, const char *path, bool loops, wj_error *error);
// Comes next, with the rate of the file and that of the graph.
wj_status wj_track_set_rates(wj_track *track, double from_hz, double rate_hz, wj_error *error);
// Goes to the file's frame nearest to this time. Past the end, a loop comes round.
wj_status wj_track_seek(wj_track *track, double seconds, wj_error *error);
// Fills a chunk, of which the first `*frames` count. Fewer than WJ_TRACK_CHUNK means the end.
wj_status wj_track_read(wj_track *track, float *chunk, size_t *frames, wj_error *error);
void wj_track_close(wj_track *track);
