// Samples whose encoding libsndfile must be told: those of a raw file, and 24 bits in four bytes of a WAV.
#pragma once

#include "formats/sound.h"

// Whether a sample lies in the low three bytes. The top one repeats its sign, or is left empty.
static inline bool wj_is_low_24(int32_t word)
{
    return word >= -(1 << 23) && word < 1 << 24;
}

static inline float wj_low_24(int32_t word)
{
    return (float)(int32_t)((uint32_t)word << 8) * 0x1p-31F;
}

// Opens a file as one channel of libsndfile's `encoding`, from byte `offset` on. Sets only the reader's
// `file`.
wj_status wj_pcm_open(wj_sound_reader *reader, int encoding, uint64_t offset, wj_error *error);
// If the reader's file is a WAV with 24 bits in four bytes, opens it again so that it reads right.
wj_status wj_pcm_reopen_padded_wav(wj_sound_reader *reader, wj_error *error);
// Reads samples that lie in the low three of four bytes, and says how many there were.
wj_status wj_pcm_read_low_24(const wj_sound_reader *reader, float *samples, size_t wanted, size_t *got,
                             wj_error *error);
