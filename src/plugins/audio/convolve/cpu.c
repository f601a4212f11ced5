// The CPU half of `convolve`: overlap-save on each level, with a delay line of input spectra.
//
// A level's cycle is a list of tasks: transform each input, multiply each tile, transform each output back.
// Every period does its share of that list, by cost.
#include "plugins/audio/convolve/convolve.h"

#include "dsp/ramp.h"

#include <string.h>

// Parts apart, so that the compiler vectorises the products.
typedef struct tile {
    float re[WJ_TILE_BINS], im[WJ_TILE_BINS];
} tile;

typedef struct stage {
    wj_level level;
    wj_fft *forward, *inverse;
    tile *filters; // [tile][filter][partition]
    tile *spectra; // [tile][input][partition], a ring over the partitions
    tile *sums;    // [output][tile]
    float *tails;  // [2][output][block]: one cycle's result is played while the next is made
} stage;

typedef struct convolver {
    stage stages[WJ_MAX_LEVELS];
    float *history; // [input][ring]
    wj_ramp *ramps;
    float *points; // one transform's two sides
    wj_complex *bins;
} convolver;

// Transforms `points` into every `stride`th tile.
WJ_REALTIME static wj_status to_tiles(wj_node *node, const stage *part, tile *tiles, size_t stride)
{
    const convolver *self = node->state;
    WJ_TRY(node->host->run_fft(node, part->forward, self->points, self->bins));
    self->bins[0].im = self->bins[part->level.fft_size / 2].re;
    for (size_t t = 0; t < wj_level_tiles(part->level); t++) {
        for (size_t b = 0; b < WJ_TILE_BINS; b++) {
            tiles[t * stride].re[b] = self->bins[t * WJ_TILE_BINS + b].re;
            tiles[t * stride].im[b] = self->bins[t * WJ_TILE_BINS + b].im;
        }
    }
    return WJ_OK;
}

WJ_REALTIME static wj_status transform_input(wj_node *node, const stage *part, uint64_t cycle, size_t input)
{
    const convolver *self = node->state;
    const wj_level level = part->level;
    const size_t ring = wj_convolution_history(node->setup),
                 at = (cycle * level.block - level.fft_size) % ring;
    const size_t before_wrap = ring - at < level.fft_size ? ring - at : level.fft_size;
    const float *history = self->history + input * ring;
    memcpy(self->points, history + at, before_wrap * sizeof(float));
    memcpy(self->points + before_wrap, history, (level.fft_size - before_wrap) * sizeof(float));
    return to_tiles(node, part, part->spectra + input * level.partitions + cycle % level.partitions,
                    (size_t)node->in_channels * level.partitions);
}

WJ_REALTIME static void multiply_tile(const wj_node *node, const stage *part, uint64_t cycle, size_t t)
{
    const wj_convolution *setup = node->setup;
    const size_t partitions = part->level.partitions, newest = cycle % partitions;
    for (size_t out = 0; out < node->out_channels; out++) {
        tile sum = {0};
        float dc = 0, nyquist = 0;
        for (uint32_t r = setup->first_route[out]; r < setup->first_route[out + 1]; r++) {
            const tile *h = part->filters + (t * setup->filters + setup->routes[r].filter) * partitions;
            const tile *ring = part->spectra + (t * node->in_channels + setup->routes[r].input) * partitions;
            for (size_t k = 0; k < partitions; k++, h++) {
                const tile *x = ring + (newest >= k ? newest - k : newest + partitions - k);
#pragma GCC unroll 1 // or it is unrolled before the vectoriser sees it
                for (size_t b = 0; b < WJ_TILE_BINS; b++) {
                    sum.re[b] += x->re[b] * h->re[b] - x->im[b] * h->im[b];
                    sum.im[b] += x->re[b] * h->im[b] + x->im[b] * h->re[b];
                }
                dc += x->re[0] * h->re[0];
                nyquist += x->im[0] * h->im[0];
            }
        }
        if (t == 0) {
            sum.re[0] = dc;
            sum.im[0] = nyquist;
        }
        part->sums[out * wj_level_tiles(part->level) + t] = sum;
    }
}

WJ_REALTIME static float *tail_of(const wj_node *node, const stage *part, uint64_t cycle, size_t output)
{
    return part->tails + (cycle % 2 * node->out_channels + output) * part->level.block;
}

WJ_REALTIME static wj_status transform_output(wj_node *node, const stage *part, uint64_t cycle, size_t output)
{
    const convolver *self = node->state;
    const wj_level level = part->level;
    const tile *sums = part->sums + output * wj_level_tiles(level);
    for (size_t t = 0; t < wj_level_tiles(level); t++)
        for (size_t b = 0; b < WJ_TILE_BINS; b++)
            self->bins[t * WJ_TILE_BINS + b] = (wj_complex){sums[t].re[b], sums[t].im[b]};
    self->bins[level.fft_size / 2] = (wj_complex){self->bins[0].im, 0};
    self->bins[0].im = 0;
    WJ_TRY(node->host->run_fft(node, part->inverse, self->bins, self->points));
    memcpy(tail_of(node, part, cycle, output), self->points + level.fft_size - level.block,
           level.block * sizeof(float));
    return WJ_OK;
}

// How many of a cycle's tasks come before a phase.
WJ_REALTIME static size_t tasks_before(const wj_node *node, wj_level level, uint32_t phase)
{
    const wj_convolution *setup = node->setup;
    const double counts[] = {node->in_channels, wj_level_tiles(level), node->out_channels};
    const double costs[] = {wj_level_fft_cost(level),
                            (double)setup->first_route[node->out_channels] * level.partitions * WJ_TILE_BINS,
                            wj_level_fft_cost(level)};
    double budget =
        (counts[0] * costs[0] + counts[1] * costs[1] + counts[2] * costs[2]) * phase / level.periods;
    double tasks = 0;
    for (size_t kind = 0; kind < 3; kind++) {
        tasks += fmin(counts[kind], fmax(0, ceil(budget / costs[kind])));
        budget -= counts[kind] * costs[kind];
    }
    return (size_t)tasks;
}

WJ_REALTIME static wj_status work_on(wj_node *node, const stage *part, uint64_t clock)
{
    const wj_level_time time = wj_level_time_at(part->level, clock);
    const size_t inputs = node->in_channels, tiles = wj_level_tiles(part->level);
    const size_t end = tasks_before(node, part->level, time.phase + 1);
    for (size_t task = tasks_before(node, part->level, time.phase); task < end; task++) {
        if (task < inputs)
            WJ_TRY(transform_input(node, part, time.cycle, task));
        else if (task < inputs + tiles)
            multiply_tile(node, part, time.cycle, task - inputs);
        else
            WJ_TRY(transform_output(node, part, time.cycle, task - inputs - tiles));
    }
    return WJ_OK;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_convolution *setup = node->setup;
    const convolver *self = node->state;
    const size_t period = block->frames, ring = wj_convolution_history(setup), start = *block->clock * period;
    for (size_t in = 0; in < node->in_channels; in++)
        for (size_t i = 0; i < period; i++)
            self->history[in * ring + ((start + i) & (ring - 1))] = block->in[in * period + i];
    WJ_TRY(work_on(node, self->stages, *block->clock));

    for (size_t output = 0; output < node->out_channels; output++) {
        float *out = block->out + output * period;
        memcpy(out, tail_of(node, self->stages, *block->clock + 1, output), period * sizeof *out);
        for (const stage *part = self->stages + 1; part < self->stages + setup->plan.count; part++) {
            const wj_level_time time = wj_level_time_at(part->level, *block->clock);
            const float *tail = tail_of(node, part, time.cycle - 1, output) + time.phase * period;
            for (size_t i = 0; i < period; i++)
                out[i] += tail[i];
        }
        wj_ramp_apply(&self->ramps[output], wj_ramp_frames(node->rate_hz),
                      ((const float *)block->coefficients)[output], out, out, block->frames);
    }
    return WJ_OK;
}

WJ_REALTIME static wj_status after(wj_node *node, const wj_block *block)
{
    const wj_convolution *setup = node->setup;
    const convolver *self = node->state;
    for (uint32_t i = 1; i < setup->plan.count; i++)
        WJ_TRY(work_on(node, &self->stages[i], *block->clock));
    return WJ_OK;
}

static wj_status create_stage(wj_node *node, stage *part)
{
    const wj_convolution *setup = node->setup;
    const convolver *self = node->state;
    const wj_level level = part->level;
    const size_t spectrum_bytes = wj_level_tiles(level) * sizeof(tile),
                 rows = (size_t)setup->filters * level.partitions;
    part->forward = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, level.fft_size, 1);
    part->inverse = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, level.fft_size, 1);
    part->spectra =
        wj_allocate(node, WJ_MEMORY_STATE, (size_t)node->in_channels * level.partitions, spectrum_bytes);
    part->sums = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, spectrum_bytes);
    part->tails = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, 2 * sizeof(float) * level.block);
    WJ_TRY(node->error->status);
    for (size_t row = 0; row < rows; row++) {
        wj_partition_fill(setup, level, row, self->points);
        WJ_TRY(to_tiles(node, part, part->filters + row, rows));
    }
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_convolution *setup = node->setup;
    // The spectra come first and in one piece, so that a matrix that cannot fit is refused at once.
    tile *filters =
        wj_allocate(node, WJ_MEMORY_LOCAL, wj_convolution_bins(setup, setup->plan.count), sizeof(wj_complex));
    convolver *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    const size_t ring = wj_convolution_history(setup);
    self->history = wj_allocate(node, WJ_MEMORY_STATE, node->in_channels, ring * sizeof(float));
    self->ramps = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof *self->ramps);
    self->points = wj_allocate(node, WJ_MEMORY_LOCAL, ring / 2, sizeof *self->points);
    self->bins = wj_allocate(node, WJ_MEMORY_LOCAL, ring / 4 + 1, sizeof *self->bins);

    for (uint32_t i = 0; i < setup->plan.count; i++) {
        self->stages[i].level = setup->plan.levels[i];
        self->stages[i].filters = filters + wj_convolution_bins(setup, i) / WJ_TILE_BINS;
        WJ_TRY(create_stage(node, &self->stages[i]));
    }
    node->host->release(node, setup->responses);
    setup->responses = NULL;
    return WJ_OK;
}

const wj_half wj_convolve_cpu = {
    .size = sizeof(wj_half), .name = "convolve", .create = create, .process = process, .after = after};
