#include "response/analysis.h"

#include "base/machine.h"
#include "base/message.h"
#include "dsp/units.h"
#include "preset/params.h"
#include "response/nodes.h"

#include <string.h>

static const double lowest_hz = 10, points_per_octave = 48, least_gain = 1e-15;

// The work on one node.
typedef struct stage {
    wj_analysis *analysis;
    wj_path **in, **out;
} stage;

static void mark_nodes(const wj_graph *graph, bool *is_between)
{
    const wj_preset *preset = graph->preset;
    for (size_t t = 0; t < preset->output.count; t++)
        wj_preset_mark_path(preset, &preset->output.taps[t], is_between);
    for (size_t i = 0; i < preset->node_count; i++)
        is_between[i] &= graph->vertices[i].hears_input;
}

static size_t path_bytes(size_t frequencies)
{
    return sizeof(wj_path) + 2 * frequencies * sizeof(double complex);
}

wj_analysis_cost wj_analysis_find_cost(const wj_graph *graph, wj_analysis_kind kind)
{
    const double inputs = kind == WJ_LEVEL_BOUNDS ? 1 : graph->preset->inputs;
    bool is_between[WJ_MAX_NODES] = {false};
    double reach[WJ_MAX_NODES] = {0}; // how many inputs reach one of a node's channels
    wj_analysis_cost cost = {.paths = graph->preset->inputs};
    mark_nodes(graph, is_between);
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const size_t index = graph->preset->order[n];
        const wj_vertex *vertex = &graph->vertices[index];
        const wj_wiring *from = &vertex->spec->from;
        const double channels = vertex->instance->node.out_channels;
        if (!is_between[index])
            continue;
        for (const wj_tap *tap = from->taps; tap < from->taps + from->count; tap++)
            reach[index] = fmax(reach[index], tap->node == WJ_INPUT_NODE ? 1 : reach[tap->node]);
        const bool is_passed = wj_node_is_passed(vertex);
        const wj_node_cost own = is_passed ? (wj_node_cost){.terms = channels} : wj_node_find_cost(vertex);
        cost.steps += own.steps + own.terms * (1 + reach[index]);
        cost.transforms += own.transforms;
        cost.taps += own.taps;
        if (!(vertex->spec->plugin->flags & WJ_FLAT)) // a delay's tail is only its room
            cost.longest_filter = fmax(cost.longest_filter, (double)vertex->instance->node.tail_frames);
        reach[index] = fmin(inputs, reach[index] * ceil(own.terms / channels));
        cost.paths += is_passed && kind == WJ_CURVES ? 0 : channels * reach[index];
    }
    cost.steps += cost.paths;
    return cost;
}

static wj_path *make_path(wj_analysis *self, uint32_t input, wj_path *next)
{
    const size_t count = self->grid.count;
    wj_path *path = wj_arena_allocate(&self->arena, 1, sizeof *path);
    double complex *values = wj_arena_allocate(&self->arena, 2 * count, sizeof *values);
    if (!path || !values)
        return NULL;
    *path = (wj_path){next, input, {values}};
    *(self->kind == WJ_CURVES ? &path->response.moments : &path->limited) = values + count;
    return path;
}

static void add_product(const wj_analysis *self, const wj_path *from, wj_path *to)
{
    const wj_spectrum term = self->grid.term, before = from->response;
    for (size_t i = 0; i < self->grid.count; i++) {
        const double complex factor =
            self->kind == WJ_LEVEL_BOUNDS ? wj_magnitude(term.values[i]) : term.values[i];
        to->response.values[i] += factor * before.values[i];
        if (self->kind == WJ_CURVES)
            to->response.moments[i] += factor * before.moments[i] + term.moments[i] * before.values[i];
        else
            to->limited[i] += factor * from->limited[i];
    }
}

static wj_status take_term(void *context, uint32_t in, uint32_t out, wj_error *error)
{
    const stage *self = context;
    wj_path **link = &self->out[out];
    for (const wj_path *from = self->in[in]; from; from = from->next) {
        while (*link && (*link)->input < from->input)
            link = &(*link)->next;
        if ((!*link || (*link)->input != from->input) &&
            !(*link = make_path(self->analysis, from->input, *link)))
            return wj_out_of_memory(error);
        add_product(self->analysis, from, *link);
    }
    return WJ_OK;
}

static void limit(const wj_analysis *self, wj_path *paths, double ceiling)
{
    for (size_t i = 0; i < self->grid.count; i++) {
        double level = 0;
        for (const wj_path *path = paths; path; path = path->next)
            level += wj_magnitude(path->limited[i]);
        for (wj_path *path = paths; level > ceiling && path; path = path->next)
            path->limited[i] *= ceiling / level;
    }
}

static double value_of(const wj_node_spec *spec, const char *key, size_t channel)
{
    return spec->values[wj_spec_built_in_row(spec, key)].numbers[channel];
}

// As the bypass does. For levels, what a limiter or a compressor does to the loudest tone counts too.
static wj_status pass(stage *self, const wj_vertex *vertex, wj_error *error)
{
    const wj_node_spec *spec = vertex->spec;
    const wj_node *node = &vertex->instance->node;
    const bool has_effect = self->analysis->kind != WJ_CURVES && !wj_node_is_linear(vertex);
    const bool limits = has_effect && wj_spec_is_built_in(spec, "limiter");
    const bool makes_up = has_effect && wj_spec_is_built_in(spec, "compressor");
    wj_grid_set_flat(&self->analysis->grid, makes_up ? wj_db_to_gain(value_of(spec, "makeup_db", 0)) : 1);
    for (uint32_t c = 0; c < node->out_channels; c++) {
        const uint32_t in = node->in_channels == 1 ? 0 : c;
        if (limits || makes_up)
            WJ_TRY(take_term(self, in, c, error));
        else if (in < node->in_channels)
            self->out[c] = self->in[in];
        if (limits)
            limit(self->analysis, self->out[c], wj_db_to_gain(value_of(spec, "ceiling_db", c)));
    }
    return WJ_OK;
}

static wj_path **gather(wj_analysis *self, const wj_graph *graph, wj_path **inputs, const wj_feed *feed)
{
    wj_path **channels = wj_arena_allocate(&self->arena, feed->channels + 1, sizeof(wj_path *));
    for (size_t t = 0, at = 0; channels && t < feed->wiring->count; t++) {
        const wj_tap *tap = &feed->wiring->taps[t];
        const bool is_input = tap->node == WJ_INPUT_NODE;
        wj_path **source = is_input ? inputs : self->channels[tap->node];
        const size_t count = tap->count ? tap->count
                             : is_input ? graph->preset->inputs
                                        : graph->vertices[tap->node].instance->node.out_channels;
        if (source)
            memcpy(channels + at, source + tap->first, count * sizeof(wj_path *));
        at += count;
    }
    return channels;
}

static wj_path **make_inputs(wj_analysis *self, uint32_t count)
{
    wj_path **inputs = wj_arena_allocate(&self->arena, count + 1, sizeof(wj_path *));
    for (uint32_t c = 0; inputs && c < count; c++) {
        if (!(inputs[c] = make_path(self, self->kind == WJ_LEVEL_BOUNDS ? 0 : c, NULL)))
            return NULL;
        for (size_t i = 0; i < self->grid.count; i++) {
            inputs[c]->response.values[i] = 1;
            if (inputs[c]->limited)
                inputs[c]->limited[i] = 1;
        }
    }
    return inputs;
}

static wj_status analyse_node(wj_analysis *self, const wj_graph *graph, wj_path **inputs, size_t index,
                              wj_error *error)
{
    const wj_vertex *vertex = &graph->vertices[index];
    stage work = {self, gather(self, graph, inputs, &vertex->feed),
                  wj_arena_allocate(&self->arena, vertex->instance->node.out_channels, sizeof(wj_path *))};
    if (!work.in || !work.out)
        return wj_out_of_memory(error);
    self->channels[index] = work.out;
    self->is_left_out[index] = !wj_node_is_linear(vertex);
    return wj_node_is_passed(vertex)
               ? pass(&work, vertex, error)
               : wj_node_find_terms(graph, vertex, (wj_term_taker){&self->grid, take_term, &work}, error);
}

wj_status wj_analyse(const wj_graph *graph, wj_analysis_kind kind, wj_spacing spacing, wj_analysis *analysis,
                     wj_error *error)
{
    const wj_preset *preset = graph->preset;
    const double bytes =
        wj_analysis_find_cost(graph, kind).paths * (double)path_bytes(wj_spacing_count(spacing));
    bool is_between[WJ_MAX_NODES] = {false};
    *analysis = (wj_analysis){kind};
    WJ_TRY(wj_check_memory((size_t)fmin(bytes, 0x1p62), error));
    WJ_TRY(wj_grid_open(&analysis->grid, &analysis->arena, graph->format.rate_hz, spacing, kind == WJ_CURVES,
                        error));
    wj_path **inputs = make_inputs(analysis, preset->inputs);
    if (!inputs)
        return wj_out_of_memory(error);
    mark_nodes(graph, is_between);
    for (size_t n = 0; n < preset->node_count; n++)
        if (is_between[preset->order[n]])
            WJ_TRY(analyse_node(analysis, graph, inputs, preset->order[n], error));
    analysis->outputs = gather(analysis, graph, inputs, &graph->output);
    return analysis->outputs ? WJ_OK : wj_out_of_memory(error);
}

wj_status wj_analyse_curves(const wj_graph *graph, wj_analysis *analysis, wj_error *error)
{
    const size_t size = wj_grid_finest_size(graph->format.rate_hz);
    // At a rate that is too low for sound, it starts lower.
    const double first = fmin(ceil(lowest_hz / graph->format.rate_hz * (double)size), (double)size / 512);
    const wj_spacing spacing = {size, (size_t)first, size, exp2(1 / points_per_octave) - 1};
    return wj_analyse(graph, WJ_CURVES, spacing, analysis, error);
}

void wj_analysis_free(wj_analysis *analysis)
{
    wj_grid_close(&analysis->grid);
    wj_arena_free(&analysis->arena);
}

wj_curve_point wj_path_at(const wj_analysis *analysis, const wj_path *path, size_t i)
{
    const double complex value = path->response.values[i];
    const double gain = wj_magnitude(value);
    wj_curve_point point = {wj_grid_hz(&analysis->grid, i), 20 * log10(fmax(gain, least_gain))};
    if (gain > least_gain) {
        point.phase_deg = carg(value) * 180 / M_PI;
        point.delay_ms = creal(path->response.moments[i] / value) * 1000 / analysis->grid.rate_hz;
    }
    return point;
}
