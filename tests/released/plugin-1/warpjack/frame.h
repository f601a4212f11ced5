// Frames: arrays that come at their own pace. Include <warpjack/plugin.h>, not this file.
#pragma once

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

// What all the frames of a port have in common. Arrays are in C order: the last axis is the fastest.
typedef struct wj_shape {
    wj_element element;
    uint32_t rank;
    wj_axis axes[WJ_MAX_AXES];
    size_t max_batch; // the most frames in one batch
    // Of range profiles: an echo from distance d has the phase -4 pi carrier_hz d / wave_speed.
    double carrier_hz, wave_speed;
} wj_shape;

typedef struct wj_stamp {
    int64_t index; // counts from 0 at the source, and skips the frames that were dropped
    double time_s; // of the frame's first sample, since the graph started
} wj_stamp;

// Frames back to back. It is valid for the call that it is passed to.
typedef struct wj_batch {
    size_t count;
    const void *data;       // local memory of the node that holds the batch
    const wj_stamp *stamps; // host memory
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

// A `max_batch` for a source: enough frames to keep a GPU busy, in a few megabytes.
static inline size_t wj_shape_batch(const wj_shape *shape)
{
    const size_t frames = ((size_t)4 << 20) / wj_shape_bytes(shape);
    return frames < 1 ? 1 : frames > 64 ? 64 : frames;
}
