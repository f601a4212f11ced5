// Reads one file of impulse responses, in whichever format it has.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_FORMAT_AUTO, WJ_FORMAT_TEXT, WJ_FORMAT_FIRST_RAW };

// What the user says of files that have no header.
typedef struct wj_headerless {
    uint32_t format, channels;
    double rate_hz; // or 0
    bool checks_format;
} wj_headerless;

extern const char *const wj_response_formats[];

// The four rows of a table that say so, from row `first` on.
// clang-format off
#define WJ_HEADERLESS_PARAMS(first) \
    [first] = {"format", WJ_CHOICE, .choices = wj_response_formats, .help = "of files that have no header"}, \
    {"file_rate_hz", WJ_INTEGER, WJ_OPTIONAL, "Hz", 1000, 1536000, .help = "of files that state no rate"}, \
    {"file_channels", WJ_INTEGER, 0, NULL, 1, WJ_MAX_CHANNELS, 1, .help = "interleaved in a raw file"}, \
    {"check_format", WJ_SWITCH, .initial = 1, .help = "refuse a raw file that looks like another format"}
// clang-format on

// Takes the values of those rows.
wj_headerless wj_headerless_from(const wj_value *values);

typedef struct wj_response {
    const char *path;
    float *samples; // [channels][frames], in temporary memory
    uint32_t channels, frames;
    float peak;                           // the largest magnitude among the samples
    size_t matrix_inputs, matrix_outputs; // 0 unless it is an array [in][out][tap]
    double stated_rate_hz;                // by the file or the user, or else 0
    uint64_t digest;                      // of the samples, if there is no stated rate
    double rate_hz;                       // the stated rate, or else the one that is assumed
} wj_response;

// The largest magnitude, which is finite only if all are.
float wj_peak_of_taps(const float *samples, size_t count);
// Fills in a response that has only its path, except for `rate_hz`.
wj_status wj_read_response(wj_node *node, wj_headerless headerless, wj_response *response);
