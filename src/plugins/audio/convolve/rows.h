// Cuts the filters into a level's partitions, which a half then transforms into rows.
#pragma once

#include "plugins/audio/convolve/setup.h"

#include <string.h>

// The partitions of a level in which a filter has taps.
typedef struct wj_span {
    uint32_t first, count;
} wj_span;

static inline wj_span wj_fir_span(const wj_fir *filter, wj_level level)
{
    const uint32_t start = filter->start > level.first_tap ? filter->start : level.first_tap;
    const uint32_t end = filter->end < level.end_tap ? filter->end : level.end_tap;
    wj_span span = {(start - level.first_tap) / level.block, 0};
    if (start < end)
        span.count = (end - 1 - level.first_tap) / level.block + 1 - span.first;
    return span;
}

// A position among a level's rows. All zeros is the first row.
typedef struct wj_row_cursor {
    uint32_t filter;
    uint32_t done; // rows of that filter
} wj_row_cursor;

// Gives the `level.block` taps of the next row, scaled for the inverse transform.
static inline void wj_next_taps(const wj_convolution *setup, wj_level level, wj_row_cursor *at, float *taps)
{
    for (; at->done == wj_fir_span(&setup->filters[at->filter], level).count; at->done = 0)
        at->filter++;
    const wj_fir *filter = &setup->filters[at->filter];
    const uint32_t first = level.first_tap + (wj_fir_span(filter, level).first + at->done++) * level.block;
    const uint32_t start = filter->start > first ? filter->start : first;
    const uint32_t end = filter->end < level.end_tap ? filter->end : level.end_tap;
    const size_t count = (end < first + level.block ? end : first + level.block) - start;
    const float scale = filter->gain / (float)level.fft_size;
    if (count < level.block)
        memset(taps, 0, level.block * sizeof *taps);
    taps += start - first;
    if (filter->taps)
        for (size_t i = 0; i < count; i++)
            taps[i] = scale * filter->taps[start - filter->start + i];
    else
        for (uint32_t i = 0; i < count; i++)
            taps[i] = scale * wj_noise_tap(setup->noise, at->filter, start + i);
}

// The same, padded with zeros to the transform's size.
static inline void wj_next_row(const wj_convolution *setup, wj_level level, wj_row_cursor *at, float *points)
{
    wj_next_taps(setup, level, at, points);
    memset(points + level.block, 0, (level.fft_size - level.block) * sizeof *points);
}
