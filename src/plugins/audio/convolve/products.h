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
