// MPEG audio, through libmpg123. libsndfile uses it too, but only estimates the length of a file that has no
// Xing header, and reads no further than that.
#pragma once

#include "formats/sound.h"

// Sets the reader's `mp3`, channels, frames and rate.
wj_status wj_mp3_open(wj_sound_reader *reader, wj_error *error);
// Reads interleaved samples, and says how many there were.
wj_status wj_mp3_read(const wj_sound_reader *reader, float *samples, size_t wanted, size_t *got,
                      wj_error *error);
wj_status wj_mp3_seek(const wj_sound_reader *reader, size_t frame, wj_error *error);
void wj_mp3_close(wj_sound_reader *reader);
