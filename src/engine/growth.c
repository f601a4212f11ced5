#include "engine/growth.h"

#include "base/message.h"
#include "dsp/filter_length.h"
#include "preset/changes.h"
#include "preset/params.h"

#include <string.h>

static wj_value *value_of(const wj_node_spec *spec, const char *key)
{
    return &spec->values[wj_spec_built_in_row(spec, key)];
}

static bool chooses_its_taps(const wj_node_spec *spec)
{
    return wj_spec_is_built_in(spec, "filter") && !value_of(spec, "taps")->given;
}

// A filter's length decides its slope and latency. As a change to `min_hz`, it lasts through loads, new rates
// and the state file, wherever the edges go afterwards.
static wj_status keep_length(wj_preset *preset, wj_node_spec *spec, double taps, double rate_hz,
                             wj_error *error)
{
    const size_t row = wj_spec_built_in_row(spec, "min_hz");
    double *hz = wj_arena_allocate(&preset->arena, 1, sizeof *hz);
    if (!hz)
        return wj_out_of_memory(error);
    *hz = fmin(fmax(WJ_EDGE_SPREAD * rate_hz / taps, spec->limits[row].min), spec->limits[row].max);
    spec->values[row] = (wj_value){.given = true, .count = 1, .numbers = hz, .origin = spec->origin};
    preset->has_grown = true;
    return WJ_OK;
}

// What a filter has at a rate, for these values of `hz`, `low_hz` and `high_hz`.
static double count_taps(const wj_node_spec *spec, const double hz[3], double rate_hz)
{
    const size_t type = wj_spec_built_in_row(spec, "type");
    const char *word = wj_param_word(&spec->params[type], wj_number(&spec->values[type]));
    const wj_value *min_hz = value_of(spec, "min_hz");
    const double for_edges = strstr(word, "band") ? wj_taps_for_band(hz[1] / rate_hz, hz[2] / rate_hz)
                                                  : wj_taps_for_band(0, hz[0] / rate_hz);
    const double for_min_hz = min_hz->given ? wj_taps_for_band(0, wj_number(min_hz) / rate_hz) : 0;
    return 2 * floor(fmax(fmax(for_edges, for_min_hz), WJ_USUAL_FILTER_TAPS) / 2) + 1;
}

static wj_status size_filter(wj_graph *graph, size_t node, const wj_node *former, wj_error *error)
{
    wj_preset *preset = graph->preset;
    wj_node_spec *spec = &preset->nodes[node];
    const double rate_hz = graph->format.rate_hz;
    double own_hz[3], kept_hz[3];
    for (size_t i = 0, row = wj_spec_built_in_row(spec, "hz"); i < 3; i++, row++) {
        own_hz[i] = wj_number(&spec->values[row]);
        WJ_TRY(wj_changes_peek(preset->kept_values, preset, node, row, &kept_hz[i], error));
    }
    if (former && (double)former->tail_frames > count_taps(spec, own_hz, former->rate_hz))
        WJ_TRY(keep_length(preset, spec, (double)former->tail_frames, former->rate_hz, error));
    const double taps = count_taps(spec, kept_hz, rate_hz);
    return taps > count_taps(spec, own_hz, rate_hz) ? keep_length(preset, spec, taps, rate_hz, error) : WJ_OK;
}

// Kept values and `--set` may each give a single channel its delay, so the key is spread first.
static wj_status size_delay(wj_graph *graph, size_t node, wj_error *error)
{
    wj_preset *preset = graph->preset;
    wj_node_spec *spec = &preset->nodes[node];
    const uint32_t channels = graph->vertices[node].feed.channels;
    if (!spec->pins && !json_object_get(preset->kept_values, spec->name))
        return WJ_OK;
    WJ_TRY(
        wj_spec_spread(preset, spec, &(wj_node){.in_channels = channels, .out_channels = channels}, error));
    return wj_changes_apply_early(preset->kept_values, preset, node, wj_spec_built_in_row(spec, "delay_ms"),
                                  error);
}

wj_status wj_size_for_kept_values(wj_graph *graph, wj_vertex *vertex, const wj_node *former, wj_error *error)
{
    const size_t node = (size_t)(vertex - graph->vertices);
    if (wj_spec_is_built_in(vertex->spec, "delay"))
        return size_delay(graph, node, error);
    return chooses_its_taps(vertex->spec) ? size_filter(graph, node, former, error) : WJ_OK;
}

wj_status wj_keep_grown_size(wj_graph *graph, wj_vertex *vertex, wj_error *error)
{
    const double taps = (double)vertex->instance->node.tail_frames;
    return chooses_its_taps(vertex->spec)
               ? keep_length(graph->preset, vertex->spec, taps, graph->format.rate_hz, error)
               : WJ_OK;
}
