// A peer's files of taps, and the keys with which `convolve` reads the same taps from them.
#pragma once

#include "preset/import/draft.h"

typedef struct wj_filter_file {
    const char *path;   // as the preset names it
    const char *format; // NULL if it has a header
    bool skips_check;   // of the format
    bool is_pattern;    // the path has {rate}
    double rate_hz;     // that it states, or else 0
    size_t channels;
    size_t offset, frames; // the peer's taps
    bool has_more;         // behind those
} wj_filter_file;

// A file as the peer's configuration describes it.
typedef struct wj_file_request {
    const char *name;
    const char *folders[2]; // where a relative name is looked for, in order
    bool fills_in_rate;     // {rate} in the name stands for the rate
    const char *format;     // NULL for a sound file; else "text", or a raw one
    size_t skip_bytes, skip_lines;
    size_t most_bytes, most_taps; // 0 for all
} wj_file_request;

// The folder of the configuration.
const char *wj_draft_own_folder(wj_draft *draft);
wj_status wj_draft_find_file(wj_draft *draft, wj_file_request request, wj_filter_file *file);
// Puts taps into a side file, which is named after `name`.
wj_status wj_draft_make_file(wj_draft *draft, const char *name, const double *taps, size_t count,
                             wj_filter_file *file);
