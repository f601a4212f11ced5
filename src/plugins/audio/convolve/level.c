#include "plugins/audio/convolve/level.h"

#include "plugins/audio/convolve/rows.h"

#include <string.h>

WJ_REALTIME void wj_history_write(wj_history history, size_t channel, uint64_t first, const float *frames,
                                  size_t count)
{
    float *ring = history.samples + channel * history.length;
    const size_t at = first & (history.length - 1);
    const size_t before_wrap = history.length - at < count ? history.length - at : count;
    memcpy(ring + at, frames, before_wrap * sizeof *ring);
    memcpy(ring, frames + before_wrap, (count - before_wrap) * sizeof *ring);
}

WJ_REALTIME void wj_history_read(wj_history history, size_t channel, uint64_t start, uint64_t end,
                                 float *frames, size_t count)
{
    const float *ring = history.samples + channel * history.length;
    const size_t at = (end - count) & (history.length - 1);
    const size_t before_wrap = history.length - at < count ? history.length - at : count;
    memcpy(frames, ring + at, before_wrap * sizeof *ring);
    memcpy(frames + before_wrap, ring, (count - before_wrap) * sizeof *ring);
    if (end - start < count)
        memset(frames, 0, (count - (end - start)) * sizeof *ring);
}

WJ_REALTIME static void transform(const wj_cpu_level *level, wj_fft *fft, void *in, void *out)
{
    (void)level->node->host->run_fft(level->node, fft, in, out); // it cannot fail on the CPU
}

// Transforms the scratch's points into every `stride`th tile.
WJ_REALTIME static void to_tiles(const wj_cpu_level *level, wj_fft_scratch scratch, wj_tile *restrict tiles,
                                 size_t stride)
{
    transform(level, level->forward, scratch.points, scratch.bins);
    wj_bins_to_tiles(level->layout.sizes, scratch.bins, tiles, stride);
}

WJ_REALTIME static void transform_input(const void *context, size_t index, uint32_t thread)
{
    const wj_level_cycle *cycle = context;
    const wj_cpu_level *level = cycle->level;
    const wj_level sizes = level->layout.sizes;
    const wj_delay_line line = level->layout.lines[index];
    const wj_fft_scratch scratch = level->scratch[thread];
    wj_history_read(cycle->history, line.input, cycle->reset_frame, cycle->number * sizes.block,
                    scratch.points, sizes.fft_size);
    to_tiles(level, scratch, level->products.spectra + line.place + cycle->number % line.depth,
             level->layout.places);
}

// How many spectra of each delay line date from after the reset. A new node's lines are all zeros, and count
// in full, so that it shows its true load from the start.
WJ_REALTIME static uint32_t valid_spectra(const wj_level_cycle *cycle)
{
    const wj_level sizes = cycle->level->layout.sizes;
    const uint64_t cycles = cycle->number - cycle->reset_frame / sizes.block;
    return cycle->reset_frame > 0 && cycles < sizes.partitions ? (uint32_t)cycles : sizes.partitions;
}

WJ_REALTIME static void multiply_tile(const void *context, size_t tile, uint32_t thread)
{
    (void)thread;
    const wj_level_cycle *cycle = context;
    cycle->level->multiply(&cycle->level->layout, &cycle->level->products, cycle->number,
                           valid_spectra(cycle), tile);
}

WJ_REALTIME static void transform_output(const void *context, size_t slot, uint32_t thread)
{
    const wj_level_cycle *cycle = context;
    const wj_cpu_level *level = cycle->level;
    const wj_level sizes = level->layout.sizes;
    wj_complex *restrict bins = level->scratch[thread].bins;
    float *points = level->scratch[thread].points;
    wj_tiles_to_bins(sizes, level->products.sums + slot, level->layout.outputs, bins);
    transform(level, level->inverse, bins, points);
    memcpy(cycle->result + slot * sizes.block, points + sizes.fft_size - sizes.block,
           sizes.block * sizeof *points);
}

// How many of a cycle's tasks are done in the periods before number `phase`.
WJ_REALTIME static size_t tasks_before(const wj_layout *layout, uint32_t phase)
{
    const wj_level level = layout->sizes;
    const size_t counts[] = {layout->inputs, wj_level_tiles(level), layout->outputs};
    const size_t fft_cost = (size_t)wj_level_fft_cost(level);
    const size_t costs[] = {fft_cost, 1 + (size_t)wj_layout_tile_cost(layout), fft_cost};
    size_t budget =
        (counts[0] * costs[0] + counts[1] * costs[1] + counts[2] * costs[2]) * phase / level.periods;
    size_t tasks = 0;
    for (size_t kind = 0; kind < 3; kind++) {
        if (budget < counts[kind] * costs[kind])
            return tasks + (budget + costs[kind] - 1) / costs[kind];
        tasks += counts[kind];
        budget -= counts[kind] * costs[kind];
    }
    return tasks;
}

WJ_REALTIME void wj_level_cycle_advance(const wj_level_cycle *cycle, uint32_t phase)
{
    const wj_layout *layout = &cycle->level->layout;
    const size_t inputs = layout->inputs, tiles = wj_level_tiles(layout->sizes);
    const size_t end = tasks_before(layout, phase + 1);
    for (size_t task = tasks_before(layout, phase); task < end; task++) {
        if (task < inputs)
            transform_input(cycle, task, 0);
        else if (task < inputs + tiles)
            multiply_tile(cycle, task - inputs, 0);
        else
            transform_output(cycle, task - inputs - tiles, 0);
    }
}

void wj_level_cycle_run(const wj_level_cycle *cycle, wj_queue queue, uint32_t threads)
{
    const wj_layout *layout = &cycle->level->layout;
    wj_share_out(queue, threads, layout->inputs, transform_input, cycle);
    wj_share_out(queue, threads, wj_level_tiles(layout->sizes), multiply_tile, cycle);
    wj_share_out(queue, threads, layout->outputs, transform_output, cycle);
}

// Rows are stored in the order of their first use, so that a cycle reads memory from end to end.
static wj_status transform_filters(wj_cpu_level *level)
{
    wj_node *node = level->node;
    const wj_layout *layout = &level->layout;
    // For each group of `width` rows, where it ends in the new order; 0 until a term has used it.
    uint32_t *ends = wj_allocate(node, WJ_MEMORY_HOST, layout->rows / layout->width, sizeof *ends), end = 0;
    WJ_TRY(node->error->status);
    for (wj_term *term = layout->terms; term < layout->terms + layout->first_term[layout->outputs]; term++) {
        uint32_t *own_end = &ends[term->row / layout->width];
        if (*own_end == 0)
            *own_end = end += layout->width;
        term->row = *own_end - layout->width;
    }
    wj_row_cursor cursor = {0};
    for (size_t row = 0; row < layout->rows; row++) {
        wj_next_row(node->setup, layout->sizes, &cursor, level->scratch->points);
        to_tiles(level, *level->scratch,
                 level->products.filters + ends[row / layout->width] - layout->width + row % layout->width,
                 layout->rows);
    }
    node->host->release(node, ends);
    return WJ_OK;
}

wj_status wj_cpu_level_create(wj_cpu_level *level, wj_cpu cpu, uint32_t threads)
{
    wj_node *node = level->node;
    const wj_level sizes = level->layout.sizes;
    const size_t spectrum_bytes = wj_level_tiles(sizes) * sizeof(wj_tile);
    level->multiply = WJ_PICK_KERNEL(cpu, wj_multiply_tile);
    level->forward = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, sizes.fft_size, 1);
    level->inverse = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, sizes.fft_size, 1);
    level->products.spectra = wj_allocate(node, WJ_MEMORY_LOCAL, level->layout.places, spectrum_bytes);
    level->products.sums = wj_allocate(node, WJ_MEMORY_LOCAL, level->layout.outputs, spectrum_bytes);
    level->products.carries = wj_allocate(node, WJ_MEMORY_LOCAL, level->layout.outputs, spectrum_bytes);
    level->scratch = wj_allocate(node, WJ_MEMORY_HOST, threads, sizeof *level->scratch);
    WJ_TRY(node->error->status);
    for (uint32_t i = 0; i < threads; i++)
        level->scratch[i] =
            (wj_fft_scratch){wj_allocate(node, WJ_MEMORY_LOCAL, sizes.fft_size, sizeof(float)),
                             wj_allocate(node, WJ_MEMORY_LOCAL, sizes.fft_size / 2 + 1, sizeof(wj_complex))};
    WJ_TRY(node->error->status);
    return transform_filters(level);
}
