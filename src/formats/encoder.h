// libsndfile, writing into a wj_output.
#pragma once

#include "formats/file.h"

// It must stay where it is while it is open.
typedef struct wj_encoder {
    struct sf_private_tag *file;
    wj_output *output;
    int64_t position;
    wj_error failure; // of a write, since libsndfile does not pass them all on
} wj_encoder;

// `format` is libsndfile's. An SF_FORMAT_RF64 file is a plain WAV for as long as it is under 4 GB.
wj_status wj_encoder_open(wj_encoder *encoder, wj_output *output, int format, size_t channels, double rate_hz,
                          wj_error *error);
// Writes interleaved frames. For an integer format they are whole numbers in its range.
wj_status wj_encoder_write(wj_encoder *encoder, const float *samples, size_t frames, wj_error *error);
// In a WAV, goes to any frame, even past the end.
wj_status wj_encoder_seek(wj_encoder *encoder, uint64_t frame, wj_error *error);
// Makes a WAV's header describe all of the output's `bytes`, with one write.
wj_status wj_encoder_update_header(wj_encoder *encoder, wj_error *error);
// Completes the file, and leaves the output open. Harmless on an encoder that is zeroed or closed.
wj_status wj_encoder_close(wj_encoder *encoder, wj_error *error);
