// The kernel of `convolve`: spectra of filters times spectra of past input.
#pragma once

#include "base/cpu.h"
#include "plugins/audio/convolve/setup.h"

// Neighbouring bins of a spectrum. Real and imaginary parts lie apart, so that products need no shuffles.
typedef struct __attribute__((aligned(64))) wj_tile {
    float re[WJ_TILE_BINS], im[WJ_TILE_BINS];
} wj_tile;

// The spectra of one level.
typedef struct wj_products {
    wj_tile *filters; // [tile][row]
    wj_tile *spectra; // [tile][place]: the delay lines
    wj_tile *sums;    // [tile][slot]
    wj_tile *carries; // [tile][slot]: what one cycle has summed for the next
} wj_products;

// Fills in one tile of every slot's sum. Only the newest `valid` spectra of each delay line are read, and
// older ones count as silence. `valid` is at least 1.
typedef void wj_multiplier(const wj_layout *layout, const wj_products *products, uint64_t cycle,
                           uint32_t valid, size_t tile);
WJ_DECLARE_KERNEL(wj_multiplier, wj_multiply_tile);

// Stores a real transform's bins in every `stride`th tile. It changes the first bin.
static inline void wj_bins_to_tiles(wj_level sizes, wj_complex *restrict bins, wj_tile *restrict tiles,
                                    size_t stride)
{
    bins[0].im = bins[sizes.fft_size / 2].re;
    for (size_t t = 0; t < wj_level_tiles(sizes); t++) {
        for (size_t b = 0; b < WJ_TILE_BINS; b++) {
            tiles[t * stride].re[b] = bins[t * WJ_TILE_BINS + b].re;
            tiles[t * stride].im[b] = bins[t * WJ_TILE_BINS + b].im;
        }
    }
}

static inline void wj_tiles_to_bins(wj_level sizes, const wj_tile *restrict tiles, size_t stride,
                                    wj_complex *restrict bins)
{
    for (size_t t = 0; t < wj_level_tiles(sizes); t++, tiles += stride)
        for (size_t b = 0; b < WJ_TILE_BINS; b++)
            bins[t * WJ_TILE_BINS + b] = (wj_complex){tiles->re[b], tiles->im[b]};
    bins[sizes.fft_size / 2] = (wj_complex){bins[0].im, 0};
    bins[0].im = 0;
}
