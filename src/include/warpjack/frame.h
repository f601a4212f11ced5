// Frames: arrays that come at their own pace. Include <warpjack/plugin.h>, not this file.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WJ_MAX_AXES 3

typedef struct wj_complex {
    float re, im;
} wj_complex;

typedef enum wj_element { WJ_FLOAT32, WJ_COMPLEX64, WJ_INT64 } wj_element;

// Index i lies at start + i * step.
typedef struct wj_axis {
    char name[16];
    char unit[8];
    double start, step;
    size_t count;
} wj_axis;

// What a file says of the scan that its frames are the views of. A node's output starts with only its
// input's `angles`; one that gives a view for each view may pass the rest on.
typedef struct wj_scan_notes {
    size_t views;                       // 0 if that is not known
    const char *darks, *flats, *angles; // each NULL, or the path of an array
    // Of a folder: NULL, or words on why the numbers in its files' names may hide a missing one.
    const char *gap;
    double first_number, last_number; // in those names, unless they merely count the files
} wj_scan_notes;

// What all the frames of a port have in common. Arrays are in C order: the last axis is the fastest.
typedef struct wj_shape {
    wj_element element;
    uint32_t rank;
    wj_axis axes[WJ_MAX_AXES];
    size_t max_batch; // the most frames in one batch
    // Of range profiles: an echo from distance d has the phase -4 pi carrier_hz d / wave_speed.
    double carrier_hz, wave_speed;
    double interval_s; // from one frame to the next, if that is fixed; else 0
    bool has_sync;     // each frame's details tell of the ramp that it was cut from
    // Of a table [row][column], whose frames fill only as many rows as their details say: a name for each
    // column, lasting as long as the process.
    const char *const *columns;
    double center_offset_hz; // of range profiles: from `carrier_hz` to the middle of the sweep
    bool is_power;           // the values are real powers, not amplitudes, so their level is 10 log10
    wj_scan_notes scan;
    // Even a CUDA half emits these frames from host memory, and the next nodes run on the CPU.
    bool is_on_host;
    // Where the last axis is not time: the rate that the file was recorded at, if it is known, and whether
    // the graph's rate says nothing of it.
    double recorded_hz;
    bool has_own_clock;
    double unsigned_zero; // of unsigned I/Q samples that still have their offset: the middle of their range
} wj_shape;

typedef struct wj_stamp {
    int64_t index; // counts from 0 at the source, and skips the frames that were dropped
    double time_s; // of the frame's first sample, since the graph started
} wj_stamp;

// What more is known of one frame.
typedef struct wj_details {
    uint64_t rows; // of a table
    // As measured on the sync: until its next edge, and until its next edge of the same kind.
    double ramp_s, period_s;
    int32_t edge;         // 1 if the frame starts at a rising edge, -1 at a falling one
    uint32_t reserved[9]; // details sit in arrays, so they cannot grow
} wj_details;

// Frames back to back. It is valid for the call that it is passed to.
typedef struct wj_batch {
    size_t count;
    const void *data;          // local memory of the node that holds the batch
    const wj_stamp *stamps;    // host memory, like the rest
    const wj_details *details; // one for each frame, or NULL
    // The shape's, with the starts and steps that hold for these frames. An emitter that keeps to its shape
    // may leave it NULL.
    const wj_axis *axes;
} wj_batch;

static inline size_t wj_shape_elements(const wj_shape *shape)
{
    size_t elements = 1;
    for (uint32_t i = 0; i < shape->rank; i++)
        elements *= shape->axes[i].count;
    return elements;
}

static inline size_t wj_shape_bytes(const wj_shape *shape)
{
    return wj_shape_elements(shape) * (shape->element == WJ_FLOAT32 ? 4 : 8);
}

// At most `most` frames of a batch, from `first` on.
static inline wj_batch wj_batch_part(const wj_batch *batch, const wj_shape *shape, size_t first, size_t most)
{
    const wj_batch part = {batch->count - first < most ? batch->count - first : most,
                           (const char *)batch->data + first * wj_shape_bytes(shape), batch->stamps + first,
                           batch->details ? batch->details + first : NULL, batch->axes};
    return part;
}

// A `max_batch` for a source: enough frames to keep a GPU busy, in a few megabytes.
static inline size_t wj_shape_batch(const wj_shape *shape)
{
    const size_t frames = ((size_t)4 << 20) / wj_shape_bytes(shape);
    return frames < 1 ? 1 : frames > 64 ? 64 : frames;
}
