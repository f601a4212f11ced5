// One level of `convolve` on the CPU: overlap-save, with a delay line of input spectra.
//
// A cycle is three lists of tasks: transform each input, multiply each tile, transform each output back.
//
// A reset clears none of this memory, which would take many periods. Instead each cycle is told the frame of
// the last reset, and takes all that came before it for silence.
#pragma once

#include "base/pool.h"
#include "plugins/audio/convolve/products.h"

// The input and the output of one thread's transforms.
typedef struct wj_fft_scratch {
    float *points;
    wj_complex *bins;
} wj_fft_scratch;

typedef struct wj_cpu_level {
    wj_node *node;
    wj_layout layout; // with its rows in the order of their first use
    wj_multiplier *multiply;
    wj_fft *forward, *inverse;
    wj_products products;
    wj_fft_scratch *scratch; // [thread]
} wj_cpu_level;

// The input of a level: a ring for each channel of the node, whose length is a power of two.
typedef struct wj_history {
    float *samples;
    size_t length;
} wj_history;

// One cycle of a level.
typedef struct wj_level_cycle {
    const wj_cpu_level *level;
    uint64_t number;
    uint64_t reset_frame; // 0 if there has been no reset
    wj_history history;
    float *result; // [slot][block]
} wj_level_cycle;

// Whether any of a cycle's input came after the reset. Other cycles are neither computed nor played.
static inline bool wj_level_cycle_has_input(wj_level sizes, uint64_t cycle, uint64_t reset_frame)
{
    return cycle > reset_frame / sizes.block;
}

// What a tile's products cost in an average cycle, in the unit of wj_level_fft_cost.
static inline double wj_layout_tile_cost(const wj_layout *layout)
{
    const double routes =
        (double)layout->first_term[layout->outputs] * layout->width / layout->sizes.partitions;
    return routes * wj_level_product_cost(layout->sizes) * WJ_TILE_BINS;
}

// [loader] The caller has set `node`, `layout` and `products.filters`.
wj_status wj_cpu_level_create(wj_cpu_level *level, wj_cpu cpu, uint32_t threads);
// [process] Does one period's share of a cycle's tasks. The shares are equal in cost.
void wj_level_cycle_advance(const wj_level_cycle *cycle, uint32_t phase);
// [worker] Does a whole cycle. The result has the same bits.
void wj_level_cycle_run(const wj_level_cycle *cycle, wj_queue queue, uint32_t threads);

// Stores frames of a channel, of which the first is frame number `first` of the stream.
void wj_history_write(wj_history history, size_t channel, uint64_t first, const float *frames, size_t count);
// Gives the `count` frames before frame number `end`. Those before `start` are silence.
void wj_history_read(wj_history history, size_t channel, uint64_t start, uint64_t end, float *frames,
                     size_t count);
