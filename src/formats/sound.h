// Signals in files: whatever libsndfile reads, and arrays as [channel][sample].
#pragma once

#include "formats/array.h"
#include "formats/encoder.h"

typedef struct wj_sound_reader {
    size_t channels, frames;
    double rate_hz;       // 0 for an array that names none
    double noted_rate_hz; // in the .json beside a .npy, or 0. A rate that the user gives comes first.

    const char *path;
    size_t position;
    struct sf_private_tag *file;
    bool is_sequential;   // its codec cannot seek
    bool is_low_24;       // `file` gives 32 bits, of which the low 24 are the sample
    bool ignores_padding; // the top 8 may then hold anything
    struct mpg123_handle_struct *mp3;
    wj_array array;
} wj_sound_reader;

// `path` must outlive the reader.
wj_status wj_sound_open(wj_sound_reader *reader, const char *path, wj_error *error);
// Reads the next `frames` of each channel c to out[c * stride].
wj_status wj_sound_read(wj_sound_reader *reader, float *out, size_t stride, size_t frames, wj_error *error);
// Goes to a frame, which lies before the end.
wj_status wj_sound_seek(wj_sound_reader *reader, size_t frame, wj_error *error);
// Harmless on a reader that is zeroed or closed.
void wj_sound_close(wj_sound_reader *reader);

typedef struct wj_sound_writer {
    size_t channels, frames;
    unsigned bits;    // of an integer, or 0 for float32
    uint64_t clipped; // samples past an integer's full scale
    float peak;       // of those
    wj_output output;
    wj_encoder encoder;             // closed for an array
    float *buffer;                  // in the file's own order
    size_t capacity, held, written; // in frames
} wj_sound_writer;

// Starts a .wav, .flac or .npy that will have exactly `frames`. `bits` is 16 or 24 for dithered integers, or
// 0 for the best that the file can hold.
wj_status wj_sound_create(wj_sound_writer *writer, const char *path, size_t channels, size_t frames,
                          double rate_hz, unsigned bits, wj_error *error);
// Writes `frames` of each channel c from in[c * stride].
wj_status wj_sound_write(wj_sound_writer *writer, const float *in, size_t stride, size_t frames,
                         wj_error *error);
// Writes what is held. The caller then finishes `output`.
wj_status wj_sound_flush(wj_sound_writer *writer, wj_error *error);
// Frees the writer, and throws the file away unless it was finished. Harmless on a zeroed one.
void wj_sound_discard(wj_sound_writer *writer);
