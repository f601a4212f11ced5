// What `configure` of `convolve` finds, for both halves. The coefficients are one gain factor for each
// output.
//
// A *filter* is a list of taps, and a *route* applies one from an input to an output. dsp/partition.h cuts
// the taps into *levels*, and each level into *partitions* of one block. A *cycle* is the work of a level on
// one block of input. A *row* is the spectrum of one partition of one filter.
#pragma once

#include "dsp/partition.h"
#include "plugins/audio/convolve/noise.h"

#define WJ_MAX_TAPS (1 << 28)
#define WJ_NO_SLOT UINT32_MAX

// A filter is zero outside its taps from `start` up to `end`, and costs nothing there.
typedef struct wj_fir {
    const float *taps; // from `start` on; NULL for noise
    uint32_t start, end;
    float gain;
} wj_fir;

typedef struct wj_route {
    uint32_t input, output, filter;
} wj_route;

// The past spectra of an input, in a ring of `depth` places that starts at `place`. The depth is the number
// of the level's partitions, or a smaller power of two if the input's filters end sooner.
typedef struct wj_delay_line {
    uint32_t input, place, depth;
} wj_delay_line;

// Part of an output's sum: neighbouring partitions of one route, and the delay line that they multiply. It is
// aligned so that a GPU reads it with one instruction.
typedef struct __attribute__((aligned(16))) wj_term {
    uint32_t row, partition; // of the first of those partitions
    uint32_t place, depth;   // of the delay line
} wj_term;

// The work of one level. It leaves out the partitions, inputs and outputs that no route has there. The
// outputs that remain are numbered anew, and such a number is a *slot*.
typedef struct wj_layout {
    wj_level sizes;
    uint32_t rows;   // partitions of all filters, filter after filter
    uint32_t places; // in all delay lines
    uint32_t inputs, outputs;
    uint32_t width;       // partitions in every term; in a dense matrix, a term is a whole route
    uint32_t most_terms;  // of any output
    wj_delay_line *lines; // [inputs]
    uint32_t *slots;      // the slot of each output of the node, or WJ_NO_SLOT
    uint32_t *first_term; // of each slot, and then the number of terms
    wj_term *terms;
} wj_layout;

// The node's `setup`.
typedef struct wj_convolution {
    struct wj_temporary *temporaries; // see temporary.h
    wj_fir *filters;                  // temporary
    wj_route *routes;                 // temporary
    uint32_t filter_count, route_count;
    uint32_t taps; // of the longest response, with any silence at its end
    bool is_noise;
    wj_noise noise;
    wj_layout layouts[WJ_MAX_LEVELS]; // the head, with every input and output, and each level that has work
    uint32_t levels;
} wj_convolution;

// Where the spectrum that is `age` cycles old lies in a delay line. `newest` is cycle % level.partitions,
// which the caller works out once.
WJ_INLINE uint32_t wj_line_position(wj_level level, uint64_t cycle, uint32_t newest, uint32_t depth,
                                    uint32_t age)
{
    if (depth != level.partitions)
        newest = (uint32_t)cycle & (depth - 1);
    return newest >= age ? newest - age : newest + depth - age;
}

// The frames of input that are kept. It is twice the longest transform, so that new input does not overwrite
// a window that has yet to be transformed.
static inline uint32_t wj_convolution_history(const wj_convolution *setup)
{
    return 2 * setup->layouts[setup->levels - 1].sizes.fft_size;
}

// The number of complex values in the rows of the first `levels` levels.
static inline size_t wj_convolution_bins(const wj_convolution *setup, uint32_t levels)
{
    size_t bins = 0;
    for (const wj_layout *layout = setup->layouts; layout < setup->layouts + levels; layout++)
        bins += (size_t)layout->rows * (layout->sizes.fft_size / 2);
    return bins;
}
