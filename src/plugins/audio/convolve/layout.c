#include "plugins/audio/convolve/layout.h"

#include "base/message.h"
#include "dsp/divisor.h"
#include "dsp/units.h"
#include "plugins/audio/convolve/rows.h"
#include "plugins/audio/convolve/temporary.h"

#include <string.h>

// Counts for the level that is being laid out.
typedef struct tally {
    uint32_t *first_row;     // of each filter
    uint32_t *depth, *place; // of each input's delay line
    uint32_t *terms;         // of each output
} tally;

static wj_status check_size(wj_node *node, wj_level level, size_t spectra)
{
    if (spectra <= INT32_MAX)
        return WJ_OK;
    return wj_fail(node->error, WJ_NO_MEMORY, "not enough memory: the routes span %s of spectra",
                   wj_say_bytes((double)spectra * level.fft_size * sizeof(float)).text);
}

static wj_status count_work(wj_node *node, wj_layout *layout, tally counts)
{
    const wj_convolution *setup = node->setup;
    for (uint32_t f = 0; f < setup->filter_count; f++) {
        const uint32_t count = wj_fir_span(&setup->filters[f], layout->sizes).count;
        counts.first_row[f] = layout->rows;
        layout->rows += count;
        layout->width = wj_greatest_common_divisor(layout->width, count);
    }
    layout->width += layout->width == 0;

    memset(counts.depth, 0, node->in_channels * sizeof *counts.depth);
    memset(counts.terms, 0, node->out_channels * sizeof *counts.terms);
    size_t products = 0; // at least `rows`, since every filter has a route
    for (const wj_route *route = setup->routes; route < setup->routes + setup->route_count; route++) {
        const wj_span span = wj_fir_span(&setup->filters[route->filter], layout->sizes);
        if (span.count > 0 && span.first + span.count > counts.depth[route->input])
            counts.depth[route->input] = span.first + span.count;
        counts.terms[route->output] += span.count / layout->width;
        products += span.count;
    }
    return check_size(node, layout->sizes, products);
}

static wj_status place_inputs(wj_node *node, wj_layout *layout, tally counts)
{
    layout->lines = wj_allocate(node, WJ_MEMORY_HOST, node->in_channels, sizeof *layout->lines);
    WJ_TRY(node->error->status);
    for (uint32_t in = 0; in < node->in_channels; in++) {
        if (counts.depth[in] == 0 && layout->sizes.first_tap > 0)
            continue;
        counts.depth[in] =
            (uint32_t)fmin((double)wj_next_power_of_two(counts.depth[in]), layout->sizes.partitions);
        counts.place[in] = layout->places;
        layout->lines[layout->inputs++] = (wj_delay_line){in, layout->places, counts.depth[in]};
        layout->places += counts.depth[in];
        WJ_TRY(check_size(node, layout->sizes, layout->places));
    }
    return WJ_OK;
}

static wj_status place_outputs(wj_node *node, wj_layout *layout, tally counts)
{
    layout->slots = wj_allocate(node, WJ_MEMORY_HOST, node->out_channels, sizeof *layout->slots);
    layout->first_term =
        wj_allocate(node, WJ_MEMORY_HOST, node->out_channels + 1, sizeof *layout->first_term);
    WJ_TRY(node->error->status);
    for (uint32_t out = 0; out < node->out_channels; out++) {
        const uint32_t terms = counts.terms[out];
        layout->slots[out] = WJ_NO_SLOT;
        if (terms == 0 && layout->sizes.first_tap > 0)
            continue;
        const uint32_t slot = layout->slots[out] = layout->outputs++;
        layout->first_term[slot + 1] = layout->first_term[slot] + terms;
        layout->most_terms = terms > layout->most_terms ? terms : layout->most_terms;
    }
    return WJ_OK;
}

static wj_status list_terms(wj_node *node, wj_layout *layout, tally counts)
{
    const wj_convolution *setup = node->setup;
    layout->terms = wj_allocate(node, WJ_MEMORY_HOST, layout->first_term[layout->outputs], sizeof(wj_term));
    WJ_TRY(node->error->status);
    for (const wj_route *route = setup->routes; route < setup->routes + setup->route_count; route++) {
        const wj_span span = wj_fir_span(&setup->filters[route->filter], layout->sizes);
        for (uint32_t k = 0; k < span.count; k += layout->width) {
            const uint32_t end = layout->first_term[layout->slots[route->output] + 1];
            layout->terms[end - counts.terms[route->output]--] =
                (wj_term){counts.first_row[route->filter] + k, span.first + k, counts.place[route->input],
                          counts.depth[route->input]};
        }
    }
    return WJ_OK;
}

static wj_partition_plan choose_levels(const wj_node *node)
{
    const wj_convolution *setup = node->setup;
    wj_partition_job job = {.period = node->period,
                            .taps = 1,
                            .routes = setup->route_count,
                            .transforms = node->in_channels + node->out_channels,
                            .on_device = node->on_device};
    for (const wj_route *route = setup->routes; route < setup->routes + setup->route_count; route++) {
        const uint32_t end = setup->filters[route->filter].end;
        job.taps = end > job.taps ? end : job.taps;
        job.ending[__builtin_ctzl(wj_next_power_of_two(end))]++;
    }
    return wj_partition(job);
}

wj_status wj_lay_out_convolution(wj_node *node)
{
    wj_convolution *setup = node->setup;
    const tally counts = {.first_row = wj_allocate_temporary(node, setup->filter_count * sizeof(uint32_t)),
                          .depth = wj_allocate_temporary(node, node->in_channels * sizeof(uint32_t)),
                          .place = wj_allocate_temporary(node, node->in_channels * sizeof(uint32_t)),
                          .terms = wj_allocate_temporary(node, node->out_channels * sizeof(uint32_t))};
    if (!counts.first_row || !counts.depth || !counts.place || !counts.terms)
        return node->error->status;
    const wj_partition_plan plan = choose_levels(node);
    for (uint32_t i = 0; i < plan.count; i++) {
        wj_layout layout = {.sizes = plan.levels[i]};
        WJ_TRY(count_work(node, &layout, counts));
        if (layout.rows == 0 && i > 0)
            continue;
        WJ_TRY(place_inputs(node, &layout, counts));
        WJ_TRY(place_outputs(node, &layout, counts));
        WJ_TRY(list_terms(node, &layout, counts));
        setup->layouts[setup->levels++] = layout;
    }
    return WJ_OK;
}
