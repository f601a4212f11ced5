// The CPU half of `filter`.
#include "plugins/audio/filter/filter.h"

#include <string.h>

typedef struct filter {
    wj_fft *forward, *inverse;
    wj_filter_fade *fade;
    wj_complex *fresh, *old; // [partition][bin]
    float *windows;          // [channel][fft_size]
    wj_complex *spectra;     // [channel][partition][bin], a ring over the partitions
    uint32_t *filled; // places of the ring written since the last reset, which clears this and not the ring
    float *points;    // one transform's two sides
    wj_complex *bins;
} filter;

WJ_REALTIME static void take_design(const filter *self, const wj_filter_sizes *sizes,
                                    const void *coefficients)
{
    const float old_share = wj_ramp_level(self->fade->old_share, sizes->fade_frames, 0);
    const wj_complex *design = wj_filter_spectra(coefficients);
    for (size_t i = 0; i < (size_t)sizes->partitions * sizes->bins; i++) {
        self->old[i] = wj_filter_mix_bins(self->fresh[i], self->old[i], old_share);
        self->fresh[i] = design[i];
    }
    *self->fade = wj_filter_start_fade(*self->fade, coefficients, sizes->fade_frames);
}

// Leaves a period of output at the end of `points`.
WJ_REALTIME static wj_status apply(wj_node *node, const wj_complex *design, const wj_complex *ring,
                                   size_t newest)
{
    const wj_filter_sizes *sizes = node->setup;
    const filter *self = node->state;
    const size_t bins = sizes->bins;
    wj_complex *restrict sums = self->bins;
    memset(sums, 0, bins * sizeof *sums);
    for (size_t k = 0, at = newest; k < *self->filled; k++, at = (at ? at : sizes->partitions) - 1)
        for (size_t b = 0; b < bins; b++)
            sums[b] = wj_filter_add_product(sums[b], ring[at * bins + b], design[k * bins + b]);
    return node->host->run_fft(node, self->inverse, sums, self->points);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_filter_sizes *sizes = node->setup;
    const filter *self = node->state;
    if (wj_filter_is_new(*self->fade, block->coefficients))
        take_design(self, sizes, block->coefficients);
    if (*self->filled < sizes->partitions)
        ++*self->filled;
    const wj_ramp old_share = self->fade->old_share;
    const size_t period = block->frames, kept = sizes->fft_size - period,
                 newest = *block->clock % sizes->partitions;
    for (size_t c = 0; c < node->out_channels; c++) {
        float *window = self->windows + c * sizes->fft_size, *out = block->out + c * period;
        wj_complex *ring = self->spectra + c * sizes->partitions * sizes->bins;
        memmove(window, window + period, kept * sizeof *window);
        memcpy(window + kept, block->in + c * period, period * sizeof *window);
        WJ_TRY(node->host->run_fft(node, self->forward, window, self->bins));
        memcpy(ring + newest * sizes->bins, self->bins, sizes->bins * sizeof *ring);

        WJ_TRY(apply(node, self->fresh, ring, newest));
        memcpy(out, self->points + kept, period * sizeof *out);
        if (old_share.left == 0)
            continue;
        WJ_TRY(apply(node, self->old, ring, newest));
        for (uint32_t i = 0; i < period; i++)
            out[i] = wj_filter_mix(out[i], self->points[kept + i],
                                   wj_ramp_level(old_share, sizes->fade_frames, i + 1));
    }
    self->fade->old_share = wj_ramp_advance(old_share, block->frames);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_filter_sizes *sizes = node->setup;
    const size_t design_bytes = sizeof(wj_complex) * sizes->partitions * sizes->bins;
    filter *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->forward = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, sizes->fft_size, 1);
    self->inverse = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, sizes->fft_size, 1);
    self->fade = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->fade);
    self->fresh = wj_allocate(node, WJ_MEMORY_LOCAL, 1, design_bytes);
    self->old = wj_allocate(node, WJ_MEMORY_LOCAL, 1, design_bytes);
    self->windows = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizes->fft_size * sizeof(float));
    self->spectra = wj_allocate(node, WJ_MEMORY_LOCAL, node->out_channels, design_bytes);
    self->filled = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->filled);
    self->points = wj_allocate(node, WJ_MEMORY_LOCAL, sizes->fft_size, sizeof *self->points);
    self->bins = wj_allocate(node, WJ_MEMORY_LOCAL, sizes->bins, sizeof *self->bins);
    WJ_TRY(node->error->status);
    *self->filled = sizes->partitions; // with zeros, so that a new node shows its true load from the start
    return WJ_OK;
}

const wj_half wj_filter_cpu = {
    .size = sizeof(wj_half), .name = "filter", .create = create, .process = process};
