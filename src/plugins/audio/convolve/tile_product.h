// For kernels (see base/cpu.h): the product of two tiles of a spectrum.
#pragma once

#include "base/vector.h"
#include "dsp/partition.h"

enum { WJ_TILE_VECTORS = WJ_TILE_BINS / WJ_LANES };

// It may be laid over a wj_tile.
typedef struct wj_vectors {
    wj_lanes re[WJ_TILE_VECTORS], im[WJ_TILE_VECTORS];
} __attribute__((may_alias)) wj_vectors;

// With `has_edges`, bin 0 holds two real numbers: DC and Nyquist.
static inline __attribute__((always_inline)) void wj_add_product(wj_vectors *sum, const wj_vectors *x,
                                                                 const wj_vectors *h, bool has_edges)
{
#pragma GCC unroll 4
    for (size_t v = 0; v < WJ_TILE_VECTORS; v++) {
        wj_lanes crossing = h->im[v], imaginary = h->re[v];
        if (has_edges && v == 0) {
            const wj_lanes edge = {1};
            crossing = h->im[v] * (1 - edge);
            imaginary = h->re[v] * (1 - edge) + h->im[v] * edge;
        }
        sum->re[v] = sum->re[v] + x->re[v] * h->re[v] - x->im[v] * crossing;
        sum->im[v] = sum->im[v] + x->re[v] * crossing + x->im[v] * imaginary;
    }
}

// The address may lie past the end of the filters, where C allows no pointer, so it is computed as an
// integer.
static inline void wj_prefetch_row(const wj_vectors *row, size_t rows_ahead)
{
    for (size_t byte = 0; byte < sizeof *row; byte += 64)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)row + rows_ahead * sizeof *row + byte), 0, 2);
}
