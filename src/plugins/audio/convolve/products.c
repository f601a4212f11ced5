// The time goes into reading the filters from memory. Only a filter's first partition needs the newest input,
// so the others are read in every second cycle, and summed for both that cycle and the next. Even and odd
// tiles take turns at this, so that all cycles cost the same.
#include "plugins/audio/convolve/products.h"

#include "base/vector.h"

enum { VECTORS = WJ_TILE_BINS / WJ_LANES, ROWS_AHEAD = 24 };

typedef struct vectors {
    wj_lanes re[VECTORS], im[VECTORS];
} __attribute__((may_alias)) vectors;

static const vectors silence;

// With `has_edges`, bin 0 holds two real numbers: DC and Nyquist.
static inline __attribute__((always_inline)) void add_product(vectors *sum, const vectors *x,
                                                              const vectors *h, bool has_edges)
{
#pragma GCC unroll 4
    for (size_t v = 0; v < VECTORS; v++) {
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
static inline void prefetch(const vectors *row, size_t rows_ahead)
{
    for (size_t byte = 0; byte < sizeof *row; byte += 64)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)row + rows_ahead * sizeof *row + byte), 0, 2);
}

// Multiplies every partition, and leaves the next cycle all but its first partitions in `carries`.
static inline __attribute__((always_inline)) void sum_all(wj_layout layout, const wj_products *products,
                                                          uint64_t cycle, uint32_t valid, size_t t,
                                                          bool has_edges)
{

    const uint32_t newest = (uint32_t)(cycle % layout.sizes.partitions);
    const vectors *filters = (const vectors *)products->filters + t * layout.rows;
    const vectors *spectra = (const vectors *)products->spectra + t * layout.places;
    for (size_t slot = 0; slot < layout.outputs; slot++) {
        vectors now = {0}, next = {0};
        for (uint32_t i = layout.first_term[slot]; i < layout.first_term[slot + 1]; i++) {
            const wj_term term = layout.terms[i];
            if (term.partition > valid)
                continue;
            const uint32_t count =
                valid - term.partition < layout.width ? valid - term.partition : layout.width;
            const vectors *h = filters + term.row, *line = spectra + term.place,
                          *last = line + term.depth - 1;
            const vectors *x =
                line + wj_line_position(layout.sizes, cycle, newest, term.depth, term.partition);
            const vectors *newer = term.partition == 0 ? &silence : x == last ? line : x + 1;
            for (const vectors *end = h + count; h < end; h++, newer = x, x = x == line ? last : x - 1) {
                prefetch(h, ROWS_AHEAD);
                add_product(&now, x, h, has_edges);
                add_product(&next, newer, h, has_edges);
            }
            // By the next cycle, the oldest valid spectrum has reached one more partition.
            if (count < layout.width)
                add_product(&next, newer, h, has_edges);
        }
        ((vectors *)products->sums)[t * layout.outputs + slot] = now;
        ((vectors *)products->carries)[t * layout.outputs + slot] = next;
    }
}

// Adds the first partitions to what the cycle before has carried over.
static inline __attribute__((always_inline)) void sum_first(wj_layout layout, const wj_products *products,
                                                            uint64_t cycle, uint32_t valid, size_t t,
                                                            bool has_edges)
{
    const uint32_t newest = (uint32_t)(cycle % layout.sizes.partitions);
    const vectors *filters = (const vectors *)products->filters + t * layout.rows;
    const vectors *spectra = (const vectors *)products->spectra + t * layout.places;
    for (size_t slot = 0; slot < layout.outputs; slot++) {
        vectors now = valid > 1 ? ((const vectors *)products->carries)[t * layout.outputs + slot] : silence;
        for (uint32_t i = layout.first_term[slot]; i < layout.first_term[slot + 1]; i++) {
            const wj_term term = layout.terms[i];
            if (term.partition > 0)
                continue;
            prefetch(filters + term.row, (size_t)ROWS_AHEAD * layout.width);
            add_product(&now,
                        spectra + term.place + wj_line_position(layout.sizes, cycle, newest, term.depth, 0),
                        filters + term.row, has_edges);
        }
        ((vectors *)products->sums)[t * layout.outputs + slot] = now;
    }
}

WJ_REALTIME void WJ_KERNEL(wj_multiply_tile)(const wj_layout *layout, const wj_products *products,
                                             uint64_t cycle, uint32_t valid, size_t tile)
{
    const bool reads_all = layout->sizes.partitions > 1 && (cycle + tile) % 2 == 0;
    if (reads_all && tile == 0)
        sum_all(*layout, products, cycle, valid, tile, true);
    else if (reads_all)
        sum_all(*layout, products, cycle, valid, tile, false);
    else if (tile == 0)
        sum_first(*layout, products, cycle, valid, tile, true);
    else
        sum_first(*layout, products, cycle, valid, tile, false);
}
