#include "response/nodes.h"

#include "base/message.h"
#include "plugins/audio/convolve/setup.h"
#include "plugins/audio/delay.h"
#include "plugins/audio/eq/eq.h"
#include "plugins/audio/loudness/shelves.h"
#include "preset/params.h"
#include "response/probe.h"

#include <stdlib.h>
#include <string.h>

static const float sharp_damping =
    0.18F; // 1 / Q, below that of any section of a Butterworth filter up to order 16

// Each of these reads the coefficients that the node would play.
typedef wj_status term_finder(const wj_node *node, const void *coefficients, wj_term_taker taker,
                              wj_error *error);

static wj_status give_factor(wj_term_taker taker, uint32_t in, uint32_t out, float factor, wj_error *error)
{
    if (factor == 0)
        return WJ_OK;
    wj_grid_set_flat(taker.grid, (double)factor);
    return taker.take(taker.context, in, out, error);
}

static wj_status find_gain(const wj_node *node, const void *coefficients, wj_term_taker taker,
                           wj_error *error)
{
    for (uint32_t c = 0; c < node->out_channels; c++)
        WJ_TRY(give_factor(taker, c, c, ((const float *)coefficients)[c], error));
    return WJ_OK;
}

static wj_status find_mix(const wj_node *node, const void *coefficients, wj_term_taker taker, wj_error *error)
{
    const float *factor = coefficients;
    for (uint32_t out = 0; out < node->out_channels; out++)
        for (uint32_t in = 0; in < node->in_channels; in++)
            WJ_TRY(give_factor(taker, in, out, *factor++, error));
    return WJ_OK;
}

// wj_section_step is from_input + (n1 d + n0) / (d^2 + p1 d + p0), where d = z - 1.
typedef struct fraction {
    double from_input, n1, n0, p1, p0;
} fraction;

static fraction fraction_of(wj_section section)
{
    const double loss = (double)section.band_loss, coupling = (double)section.coupling;
    const double low_gain = (double)section.low_gain, from_low = (double)section.from_low;
    const double p0 = loss * low_gain + coupling * coupling;
    return (fraction){(double)section.from_input, (double)section.from_band * coupling + from_low * low_gain,
                      from_low * p0, loss + low_gain, p0};
}

static double gain_at(const wj_section *sections, uint32_t count, double complex z)
{
    const double complex d = z - 1;
    double gain = 1;
    for (uint32_t s = 0; s < count; s++) {
        const fraction of = fraction_of(sections[s]);
        gain *= cabs(of.from_input + (of.n1 * d + of.n0) / ((d + of.p1) * d + of.p0));
    }
    return gain;
}

// A sharp resonance may lie between two frequencies of the grid. The gain that all the sections have there
// then counts at the nearer one.
static void keep_resonances(wj_grid *grid, const wj_section *sections, uint32_t count)
{
    for (const wj_section *section = sections; section < sections + count; section++) {
        if (section->damping <= 0 || section->damping >= sharp_damping)
            continue;
        const fraction of = fraction_of(*section);
        const double complex pole = 1 + (csqrt(of.p1 * of.p1 - 4 * of.p0) - of.p1) / 2;
        const double bin = fabs(carg(pole)) / (2 * M_PI) * (double)grid->size;
        size_t i = 0;
        while (i + 1 < grid->count && (double)(grid->bins[i] + grid->bins[i + 1]) < 2 * bin)
            i++;
        const double height = gain_at(sections, count, pole / cabs(pole)), found = cabs(grid->term.values[i]);
        if (height > found && found > 0)
            grid->term.values[i] *= height / found;
    }
}

static void multiply_by_section(wj_grid *grid, wj_section section)
{
    const fraction of = fraction_of(section);
    for (size_t i = 0; i < grid->count; i++) {
        const double complex z = grid->turns[i], d = z - 1, poles = (d + of.p1) * d + of.p0;
        const double power = creal(poles) * creal(poles) + cimag(poles) * cimag(poles);
        const double complex inverse = power > 0 ? conj(poles) * (1 / power) : 0;
        const double complex ringing = (of.n1 * d + of.n0) * inverse, value = of.from_input + ringing;
        if (grid->has_moments)
            grid->term.moments[i] = grid->term.moments[i] * value -
                                    grid->term.values[i] * z * (of.n1 - ringing * (2 * d + of.p1)) * inverse;
        grid->term.values[i] *= value;
    }
}

static wj_status find_eq(const wj_node *node, const void *coefficients, wj_term_taker taker, wj_error *error)
{
    const wj_eq_layout layout = *(const wj_eq_layout *)node->setup;
    for (uint32_t c = 0; c < node->out_channels; c++) {
        if (c < layout.rows)
            wj_grid_set_flat(taker.grid, 1);
        for (uint32_t s = 0; c < layout.rows && s < layout.sections; s++)
            multiply_by_section(taker.grid, wj_eq_row(layout, coefficients, c)[s]);
        if (c < layout.rows && !taker.grid->has_moments) // curves, which have moments, stay exact
            keep_resonances(taker.grid, wj_eq_row(layout, coefficients, c), layout.sections);
        WJ_TRY(taker.take(taker.context, c, c, error));
    }
    return WJ_OK;
}

static wj_status find_loudness(const wj_node *node, const void *coefficients, wj_term_taker taker,
                               wj_error *error)
{
    const wj_shelves *shelves = coefficients;
    wj_grid_set_flat(taker.grid, (double)shelves->level);
    multiply_by_section(taker.grid, shelves->low.section);
    multiply_by_section(taker.grid, shelves->high.section);
    for (uint32_t c = 0; c < node->out_channels; c++)
        WJ_TRY(taker.take(taker.context, c, c, error));
    return WJ_OK;
}

static wj_status find_delay(const wj_node *node, const void *coefficients, wj_term_taker taker,
                            wj_error *error)
{
    const wj_delay_filter *filter = coefficients;
    for (uint32_t c = 0; c < node->out_channels; c++, filter++) {
        float taps[WJ_DELAY_TAPS];
        for (uint32_t n = 0; n < filter->count; n++)
            taps[n] = filter->taps[filter->count - 1 - n];
        const int64_t start = (int64_t)filter->oldest + 1 - filter->count - node->latency_frames;
        if (c == 0 || filter->frames != filter[-1].frames)
            WJ_TRY(wj_grid_set_taps(taker.grid, (wj_taps){taps, filter->count, start, 1}, error));
        WJ_TRY(taker.take(taker.context, c, c, error));
    }
    return WJ_OK;
}

// `room` is for a filter of noise, whose fall is in `envelope`.
static wj_status give_routes(const wj_node *node, const float *gains, wj_term_taker taker, float *room,
                             const float *envelope, wj_error *error)
{
    const wj_convolution *setup = node->setup;
    for (const wj_route *route = setup->routes; route < setup->routes + setup->route_count; route++) {
        const wj_fir *fir = &setup->filters[route->filter];
        const wj_taps taps = {room ? room : fir->taps, fir->end - fir->start,
                              (int64_t)fir->start - node->latency_frames,
                              (double)fir->gain * (double)gains[route->output]};
        if (taps.count == 0)
            continue;
        for (uint32_t n = 0; room && n < taps.count; n++)
            room[n] = envelope[n] * wj_noise_draw(setup->noise, route->filter, n);
        if (route == setup->routes || route->filter != route[-1].filter ||
            gains[route->output] != gains[route[-1].output])
            WJ_TRY(wj_grid_set_taps(taker.grid, taps, error));
        WJ_TRY(taker.take(taker.context, route->input, route->output, error));
    }
    return WJ_OK;
}

static wj_status find_convolve(const wj_node *node, const void *coefficients, wj_term_taker taker,
                               wj_error *error)
{
    const wj_convolution *setup = node->setup;
    if (!setup->is_noise)
        return give_routes(node, coefficients, taker, NULL, NULL, error);
    float *envelope = calloc(setup->taps, 2 * sizeof *envelope);
    if (!envelope)
        return wj_out_of_memory(error);
    for (uint32_t n = 0; n < setup->taps; n++)
        envelope[n] = wj_noise_envelope(setup->noise, n);
    const wj_status status = give_routes(node, coefficients, taker, envelope + setup->taps, envelope, error);
    free(envelope);
    return status;
}

typedef struct linear_plugin {
    const char *name;
    term_finder *find; // NULL if it is probed with impulses
} linear_plugin;

static const linear_plugin *find_linear(const wj_vertex *vertex)
{
    static const linear_plugin plugins[] = {{"gain", find_gain},
                                            {"mix", find_mix},
                                            {"eq", find_eq},
                                            {"loudness", find_loudness},
                                            {"delay", find_delay},
                                            {"convolve", find_convolve},
                                            {"filter"},
                                            {"bank"},
                                            {"binaural"},
                                            {"pan"},
                                            {"steer"}};
    for (size_t i = 0; i < sizeof plugins / sizeof *plugins; i++)
        if (wj_spec_is_built_in(vertex->spec, plugins[i].name))
            return &plugins[i];
    return NULL;
}

static bool does_nothing(const wj_node_spec *spec)
{
    return spec->plugin->flags & WJ_OBSERVES || wj_is_on(&spec->values[spec->rows - 1]);
}

bool wj_node_has_terms(const wj_vertex *vertex)
{
    return find_linear(vertex);
}

bool wj_node_is_linear(const wj_vertex *vertex)
{
    return does_nothing(vertex->spec) || find_linear(vertex);
}

bool wj_node_is_passed(const wj_vertex *vertex)
{
    return does_nothing(vertex->spec) || !find_linear(vertex);
}

static wj_node_cost find_cost_of_convolve(const wj_convolution *setup)
{
    wj_node_cost cost = {.terms = setup->route_count};
    for (const wj_route *route = setup->routes; route < setup->routes + setup->route_count; route++) {
        const bool is_new = route == setup->routes || route->filter != route[-1].filter;
        cost.transforms += is_new;
        cost.taps += is_new ? setup->filters[route->filter].end - setup->filters[route->filter].start : 0;
    }
    return cost;
}

wj_node_cost wj_node_find_cost(const wj_vertex *vertex)
{
    const wj_node *node = &vertex->instance->node;
    term_finder *find = find_linear(vertex)->find;
    wj_node_cost cost = {.terms = node->out_channels};
    if (!find)
        return wj_probe_find_cost(vertex);
    if (find == find_convolve)
        return find_cost_of_convolve(node->setup);
    if (find == find_mix)
        cost.terms *= node->in_channels;
    if (find == find_delay)
        cost.steps = cost.terms * WJ_DELAY_TAPS;
    if (find == find_eq)
        cost.steps =
            2.0 * ((const wj_eq_layout *)node->setup)->rows * ((const wj_eq_layout *)node->setup)->sections;
    return cost;
}

wj_status wj_node_find_terms(const wj_graph *graph, const wj_vertex *vertex, wj_term_taker taker,
                             wj_error *error)
{
    const wj_node *node = &vertex->instance->node;
    term_finder *find = find_linear(vertex)->find;
    if (!find)
        return wj_probe(graph, vertex, taker, error);
    void *coefficients = calloc(1, node->coefficient_bytes);
    if (!coefficients)
        return wj_out_of_memory(error);
    // What `derive` warns of, it says again when the node is created.
    const bool was_quiet = graph->engine->is_quiet;
    graph->engine->is_quiet = true;
    vertex->spec->plugin->derive(node, vertex->spec->values, coefficients);
    graph->engine->is_quiet = was_quiet;
    const wj_status status = find(node, coefficients, taker, error);
    free(coefficients);
    return status;
}
