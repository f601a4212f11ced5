// How a long filter is cut up, so that convolving adds no latency and every period does the same work.
//
// Level 0, the head, is the first period of taps: it alone depends on the current input. Every other level
// gathers a block of m periods and has m more periods to work on it, so it can begin at tap
// 2 * block - period.
#pragma once

#include <warpjack/plugin.h>

enum {
    WJ_MAX_LEVELS = 11,
    WJ_TILE_BINS = 16, // spectra are stored in tiles, with the Nyquist bin in the imaginary part of bin 0
};

typedef struct wj_level {
    uint32_t fft_size;   // a power of two, at least twice the block
    uint32_t periods;    // in a block
    uint32_t block;      // frames of input, and taps of a partition
    uint32_t partitions; // the last may be short
    uint32_t first_tap, end_tap;
} wj_level;

typedef struct wj_partition_plan {
    wj_level levels[WJ_MAX_LEVELS];
    uint32_t count;
} wj_partition_plan;

typedef struct wj_partition_job {
    uint32_t period, taps;
    double routes;     // filters applied
    double transforms; // inputs plus outputs
    bool on_device;
    uint32_t ending[32]; // how many routes have more than 2^(k-1) taps, and at most 2^k; may be left out
} wj_partition_job;

// The cheapest plan, by a small model of the back end.
wj_partition_plan wj_partition(wj_partition_job job);

// Where a level stands once period number `clock` has come in.
typedef struct wj_level_time {
    uint64_t cycle; // blocks completed; the newest ends at frame cycle * block
    uint32_t phase; // periods since then
} wj_level_time;

WJ_INLINE wj_level_time wj_level_time_at(wj_level level, uint64_t clock)
{
    const wj_level_time time = {(clock + 1) / level.periods, (uint32_t)((clock + 1) % level.periods)};
    return time;
}

WJ_INLINE uint32_t wj_level_tiles(wj_level level)
{
    return level.fft_size / 2 / WJ_TILE_BINS;
}

// Costs on a CPU are counted in complex multiply-adds whose filter comes from memory. A core does about this
// many in a second.
#define WJ_CORE_COST_PER_S 1e9

static inline double wj_level_fft_cost(wj_level level)
{
    return 0.25 * level.fft_size * __builtin_ctz(level.fft_size);
}

// Of one bin of one route. All partitions but the first are read only in every second cycle.
static inline double wj_level_product_cost(wj_level level)
{
    return 0.5 * (level.partitions + 1);
}
