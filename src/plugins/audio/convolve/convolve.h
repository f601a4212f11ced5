// What the parts of `convolve` share. The coefficients are one gain factor for each output.
#pragma once

#include "dsp/partition.h"
#include "dsp/random.h"

#include <math.h>

#define WJ_MAX_TAPS (1 << 28)

// One filter between an input and an output.
typedef struct wj_route {
    uint32_t input, filter;
} wj_route;

// Filters of white noise that fall by 60 dB over their length.
typedef struct wj_noise {
    uint64_t seed;
    float level, decay;
} wj_noise;

// The node's `setup`.
typedef struct wj_convolution {
    uint32_t filters, taps;
    float *responses; // [filters][taps], until a half has transformed them; NULL for noise
    wj_noise noise;
    wj_route *routes;      // ordered by output
    uint32_t *first_route; // of each output, and then the number of routes
    wj_partition_plan plan;
} wj_convolution;

// Every output comes out about as loud as one of `inputs` uncorrelated inputs.
static inline wj_noise wj_noise_make(uint64_t seed, uint32_t taps, uint32_t inputs)
{
    const double decay = log(1000) / taps;
    const wj_noise noise = {seed, (float)sqrt(-3 * expm1(-2 * decay) / inputs), (float)decay};
    return noise;
}

WJ_INLINE float wj_noise_tap(wj_noise noise, uint32_t filter, uint32_t tap)
{
    return noise.level * expf(-noise.decay * (float)tap) *
           wj_random(noise.seed, (uint64_t)filter << 32 | tap);
}

// Point `i` of one zero-padded partition, scaled for the inverse transform. A level's rows are
// [filter][partition].
WJ_INLINE float wj_partition_point(const float *responses, uint32_t taps, wj_noise noise, wj_level level,
                                   size_t row, uint32_t i)
{
    const uint32_t filter = (uint32_t)(row / level.partitions);
    const uint32_t tap = level.first_tap + (uint32_t)(row % level.partitions) * level.block + i;
    if (i >= level.block || tap >= level.end_tap)
        return 0;
    return (responses ? responses[(size_t)filter * taps + tap] : wj_noise_tap(noise, filter, tap)) /
           (float)level.fft_size;
}

static inline void wj_partition_fill(const wj_convolution *setup, wj_level level, size_t row, float *points)
{
    for (uint32_t i = 0; i < level.fft_size; i++)
        points[i] = wj_partition_point(setup->responses, setup->taps, setup->noise, level, row, i);
}

// The length of each input's ring: a transform's window stays whole while the next block comes in.
static inline uint32_t wj_convolution_history(const wj_convolution *setup)
{
    return 2 * setup->plan.levels[setup->plan.count - 1].fft_size;
}

// The complex values that hold the spectra of all filters, level after level.
static inline size_t wj_convolution_bins(const wj_convolution *setup, uint32_t levels)
{
    size_t bins = 0;
    for (const wj_level *level = setup->plan.levels; level < setup->plan.levels + levels; level++)
        bins += (size_t)setup->filters * level->partitions * (level->fft_size / 2);
    return bins;
}

// What a file of responses holds, beyond the `wj_convolution` that it fills.
typedef struct wj_response_file {
    double stretch;                       // graph rate / file rate
    size_t matrix_inputs, matrix_outputs; // 0 unless it is an array [in][out][tap]
} wj_response_file;

wj_status wj_read_responses(wj_node *node, const char *path, wj_convolution *setup, wj_response_file *file);

extern const wj_half wj_convolve_cpu;
