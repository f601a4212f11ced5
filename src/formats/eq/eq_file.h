// Filter settings as REW, Equalizer APO and AutoEq write them.
#pragma once

#include "dsp/band.h"

#define WJ_EQ_NAMED_CHANNELS 64 // how far a `Channel:` line can count

typedef struct wj_eq_filter {
    wj_band band;      // of one section
    uint64_t channels; // a bit each, or 0 for all
} wj_eq_filter;

typedef struct wj_eq_file {
    wj_eq_filter *filters;
    size_t count;
    uint32_t last_named_channel; // counted from 1. All channels after it are treated alike.
    double preamp_db[WJ_EQ_NAMED_CHANNELS + 1];

    // What the user should be told.
    char skipped_command[32]; // the name of one that stood among REW's notes
    bool stacks_exports;      // two of REW's follow each other with no `Channel:` between
    size_t shelves_with_q, widths_of_0;
} wj_eq_file;

typedef struct wj_eq_source {
    const char *path;
    double rate_hz; // of the signal
    uint32_t channels;
    bool shelves_by_corner; // the Fc of `LS` and `HS` with a Q is the corner, and not the middle
    // Is asked before each included file is opened.
    wj_status (*admit)(const struct wj_eq_source *source, const char *path, wj_error *error);
    void *context;
} wj_eq_source;

// Free the result, even after a failure.
wj_status wj_eq_file_load(const wj_eq_source *source, wj_eq_file *file, wj_error *error);
void wj_eq_file_free(wj_eq_file *file);

// `channel` counts from 0.
static inline bool wj_eq_filter_applies(const wj_eq_filter *filter, uint32_t channel)
{
    return filter->channels == 0 || (channel < WJ_EQ_NAMED_CHANNELS && filter->channels >> channel & 1);
}
