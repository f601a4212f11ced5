#include "plugins/spatial/bank/kernels.h"

#include "plugins/audio/convolve/tile_product.h"

#include <string.h>

enum { ROWS_AHEAD = 16 };

// The time goes into reading the filters from memory, so two outputs share each spectrum of the input.
static inline __attribute__((always_inline)) void multiply_tile(const wj_bank_pass *pass, size_t tile,
                                                                bool has_two, bool has_edges)
{
    const size_t partitions = pass->sizes.partitions, start = tile * partitions;
    const wj_vectors *line = (const wj_vectors *)pass->spectra + start, *x = line + pass->time.newest;
    const wj_vectors *first = (const wj_vectors *)pass->filters[0] + start,
                     *second = (const wj_vectors *)pass->filters[has_two] + start;
    wj_vectors sums[2] = {0};
    for (size_t k = 0; k < pass->time.valid; k++, x = (x == line ? line + partitions : x) - 1) {
        wj_prefetch_row(line + k, partitions);
        wj_prefetch_row(first + k, ROWS_AHEAD);
        wj_add_product(&sums[0], x, first + k, has_edges);
        if (has_two) {
            wj_prefetch_row(second + k, ROWS_AHEAD);
            wj_add_product(&sums[1], x, second + k, has_edges);
        }
    }
    ((wj_vectors *)pass->sums)[tile] = sums[0];
    ((wj_vectors *)pass->sums)[wj_level_tiles(pass->sizes) + tile] = sums[1];
}

WJ_REALTIME void WJ_KERNEL(wj_bank_multiply)(const wj_bank_pass *pass)
{
    multiply_tile(pass, 0, pass->filters[1], true);
    for (size_t tile = 1; tile < wj_level_tiles(pass->sizes); tile++) {
        if (pass->filters[1])
            multiply_tile(pass, tile, true, false);
        else
            multiply_tile(pass, tile, false, false);
    }
}

// Adds the stored taps, which `padded` holds from the shift's lead on.
WJ_REALTIME static void add_shifted(wj_shift shift, float weight, const float *padded, float *taps,
                                    size_t count)
{
    enum { VECTORS = WJ_BLEND_RUN / WJ_LANES };
    float kernel[WJ_SHIFT_TAPS];
    for (uint32_t j = 0; j < WJ_SHIFT_TAPS; j++)
        kernel[j] = weight * wj_shift_tap(shift, j);
    for (size_t n = 0; n < count; n += WJ_BLEND_RUN) {
        wj_lanes sums[VECTORS] = {0};
        for (size_t j = 0; j < WJ_SHIFT_TAPS; j++) {
#pragma GCC unroll 8
            for (size_t v = 0; v < VECTORS; v++) {
                wj_lanes stored;
                memcpy(&stored, padded + n + j + v * WJ_LANES, sizeof stored);
                sums[v] += kernel[j] * stored;
            }
        }
        for (size_t v = 0; v < VECTORS; v++)
            ((wj_lanes *)(taps + n))[v] += sums[v];
    }
}

WJ_REALTIME void WJ_KERNEL(wj_bank_blend)(const wj_bank_shape *shape, wj_blend_source source,
                                          const wj_set_choice *choice, size_t output, float *padded,
                                          float *taps)
{
    const int64_t room = (int64_t)wj_blend_room(shape);
    memset(taps, 0, (size_t)room * sizeof *taps);
    for (size_t k = 0; k < WJ_BLENDED_SETS; k++) {
        if (choice->weights[k] == 0)
            continue;
        const wj_shift shift = wj_blend_shift(source, choice, shape->outputs, output, k);
        const float *stored =
            source.taps + ((size_t)choice->sets[k] * shape->outputs + output) * source.length;
        const int64_t first = shift.lead > 0 ? shift.lead : 0,
                      end = shift.lead + room < source.length ? shift.lead + room : source.length;
        memset(padded, 0, (size_t)room * sizeof *padded);
        if (first < end)
            memcpy(padded + (first - shift.lead), stored + first, (size_t)(end - first) * sizeof *padded);
        add_shifted(shift, choice->weights[k], padded, taps, shape->taps);
    }
}
