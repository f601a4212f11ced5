// The time goes into reading the filters from memory. Only a filter's first partition needs the newest input,
// so the others are read in every second cycle, and summed for both that cycle and the next. Even and odd
// tiles take turns at this, so that all cycles cost the same.
#include "plugins/audio/convolve/products.h"

#include "plugins/audio/convolve/tile_product.h"

enum { ROWS_AHEAD = 24 };

static const wj_vectors silence;

// Multiplies every partition, and leaves the next cycle all but its first partitions in `carries`.
static inline __attribute__((always_inline)) void sum_all(wj_layout layout, const wj_products *products,
                                                          uint64_t cycle, uint32_t valid, size_t t,
                                                          bool has_edges)
{

    const uint32_t newest = (uint32_t)(cycle % layout.sizes.partitions);
    const wj_vectors *filters = (const wj_vectors *)products->filters + t * layout.rows;
    const wj_vectors *spectra = (const wj_vectors *)products->spectra + t * layout.places;
    for (size_t slot = 0; slot < layout.outputs; slot++) {
        wj_vectors now = {0}, next = {0};
        for (uint32_t i = layout.first_term[slot]; i < layout.first_term[slot + 1]; i++) {
            const wj_term term = layout.terms[i];
            if (term.partition > valid)
                continue;
            const uint32_t count =
                valid - term.partition < layout.width ? valid - term.partition : layout.width;
            const wj_vectors *h = filters + term.row, *line = spectra + term.place,
                             *last = line + term.depth - 1;
            const wj_vectors *x =
                line + wj_line_position(layout.sizes, cycle, newest, term.depth, term.partition);
            const wj_vectors *newer = term.partition == 0 ? &silence : x == last ? line : x + 1;
            for (const wj_vectors *end = h + count; h < end; h++, newer = x, x = x == line ? last : x - 1) {
                wj_prefetch_row(h, ROWS_AHEAD);
                wj_add_product(&now, x, h, has_edges);
                wj_add_product(&next, newer, h, has_edges);
            }
            // By the next cycle, the oldest valid spectrum has reached one more partition.
            if (count < layout.width)
                wj_add_product(&next, newer, h, has_edges);
        }
        ((wj_vectors *)products->sums)[t * layout.outputs + slot] = now;
        ((wj_vectors *)products->carries)[t * layout.outputs + slot] = next;
    }
}

// Adds the first partitions to what the cycle before has carried over.
static inline __attribute__((always_inline)) void sum_first(wj_layout layout, const wj_products *products,
                                                            uint64_t cycle, uint32_t valid, size_t t,
                                                            bool has_edges)
{
    const uint32_t newest = (uint32_t)(cycle % layout.sizes.partitions);
    const wj_vectors *filters = (const wj_vectors *)products->filters + t * layout.rows;
    const wj_vectors *spectra = (const wj_vectors *)products->spectra + t * layout.places;
    for (size_t slot = 0; slot < layout.outputs; slot++) {
        wj_vectors now =
            valid > 1 ? ((const wj_vectors *)products->carries)[t * layout.outputs + slot] : silence;
        for (uint32_t i = layout.first_term[slot]; i < layout.first_term[slot + 1]; i++) {
            const wj_term term = layout.terms[i];
            if (term.partition > 0)
                continue;
            wj_prefetch_row(filters + term.row, (size_t)ROWS_AHEAD * layout.width);
            wj_add_product(
                &now, spectra + term.place + wj_line_position(layout.sizes, cycle, newest, term.depth, 0),
                filters + term.row, has_edges);
        }
        ((wj_vectors *)products->sums)[t * layout.outputs + slot] = now;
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
