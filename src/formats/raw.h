// Interleaved samples with no header, in a format that the user names.
#pragma once

#include "formats/sound.h"

// Each name with its encoding, in the order of their numbers: ours, then BruteFIR's, then CamillaDSP's.
// clang-format off
#define WJ_RAW_FORMATS(X)                                                                                    \
    X("s16le", S16LE) X("s24le3", S24LE3) X("s24le4", S24LE4) X("s32le", S32LE) X("float32le", F32LE)        \
    X("float64le", F64LE) X("s16be", S16BE) X("s24be3", S24BE3) X("s24be4", S24BE4) X("s32be", S32BE)        \
    X("float32be", F32BE) X("float64be", F64BE) X("s8", S8)                                                  \
    X("S16_LE", S16LE) X("S24_LE", S24LE3) X("S24_3LE", S24LE3) X("S24_4LE", S24LE4) X("S32_LE", S32LE)      \
    X("FLOAT_LE", F32LE) X("FLOAT64_LE", F64LE)                                                              \
    X("S16_BE", S16BE) X("S24_BE", S24BE3) X("S24_3BE", S24BE3) X("S24_4BE", S24BE4) X("S32_BE", S32BE)      \
    X("FLOAT_BE", F32BE) X("FLOAT64_BE", F64BE)                                                              \
    X("S16_NE", S16LE) X("S24_NE", S24LE3) X("S24_3NE", S24LE3) X("S24_4NE", S24LE4) X("S32_NE", S32LE)      \
    X("FLOAT_NE", F32LE) X("FLOAT64_NE", F64LE)                                                              \
    X("S24LE", S24LE4) X("S24_3_LE", S24LE3) X("S24_4_RJ_LE", S24LE4) X("S24_4_LJ_LE", S32LE)                \
    X("F32_LE", F32LE) X("F64_LE", F64LE)
// clang-format on
#define WJ_RAW_NAME(name, encoding) name,
#define WJ_RAW_FORMAT_NAMES WJ_RAW_FORMATS(WJ_RAW_NAME)

// Opens the file for wj_raw_read. The reader is closed with wj_sound_close, whatever the result.
wj_status wj_raw_open(wj_sound_reader *reader, const char *path, size_t format, size_t channels,
                      wj_error *error);
// Reads a whole impulse response as [channel][frame], with full scale at 1. It is refused if it looks like
// another format. wj_sound_read takes it on trust.
wj_status wj_raw_read(wj_sound_reader *reader, size_t format, float *out, wj_error *error);
