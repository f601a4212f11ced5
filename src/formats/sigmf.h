// The metadata of a SigMF recording: NAME.sigmf-meta, which describes the samples in NAME.sigmf-data.
#pragma once

#include "formats/file.h"
#include "formats/scalar.h"

#include <warpjack/frame.h>

#define WJ_SIGMF_META ".sigmf-meta"
#define WJ_SIGMF_DATA ".sigmf-data"
#define WJ_SIGMF_SYNC ".sigmf-sync"

// SigMF's names for types of samples. It ends with NULL.
extern const char *const wj_sigmf_types[];
// Takes one of those names.
void wj_sigmf_read_type(const char *name, wj_scalar *part, bool *is_complex);

// Samples that were taken in a row. Counts are of samples of one channel.
typedef struct wj_sigmf_capture {
    uint64_t start;        // in the dataset
    int64_t global_index;  // of that sample in the stream that was recorded, or -1
    uint64_t header_bytes; // before it
    bool is_dropped;       // zeros that keep the places of dropped frames
} wj_sigmf_capture;

typedef struct wj_sigmf {
    wj_scalar part;
    bool is_complex;
    size_t channels;        // which are interleaved
    double sample_hz;       // or 0
    char dataset[PATH_MAX]; // the name of the file of samples, if that is not the usual one
    uint64_t trailing_bytes;
    wj_sigmf_capture *captures; // from malloc; one at least, and in order
    size_t capture_count;
    wj_shape shape; // of the frames, if warpjack wrote them; else its rank is 0
} wj_sigmf;

// The caller frees `captures`, whatever the result.
wj_status wj_sigmf_load(const char *path, wj_sigmf *meta, wj_error *error);
// The text of the metadata for frames of this shape, which the caller frees. NULL without memory.
char *wj_sigmf_describe(const wj_shape *shape, const wj_sigmf_capture *captures, size_t count);
// The name of a recording's other file, or of the same.
void wj_sigmf_name(const char *path, const char *extension, char other[PATH_MAX]);
