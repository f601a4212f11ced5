#include "engine/likeness.h"

#include "formats/file.h"
#include "preset/params.h"

#include <math.h>
#include <string.h>

static const double little_fall_db = 6;

const wj_vertex *wj_graph_find(const wj_graph *graph, const char *name)
{
    for (size_t i = 0; graph && i < graph->preset->node_count; i++)
        if (strcmp(graph->vertices[i].spec->name, name) == 0)
            return &graph->vertices[i];
    return NULL;
}

// A per-channel value may not have been spread yet.
static bool numbers_match(const wj_value *a, const wj_value *b, double most_fall, double most_rise)
{
    bool match = a->count == b->count || a->count == 1 || b->count == 1;
    for (size_t i = 0; match && (i < a->count || i < b->count); i++) {
        const double x = a->numbers[a->count > 1 ? i : 0], y = b->numbers[b->count > 1 ? i : 0];
        match = y >= x - most_fall && y <= x + most_rise;
    }
    return match;
}

typedef struct preset_pair {
    const wj_preset *a, *b;
    bool compares_live; // live numbers count too, but for a level that rises, or falls a little
} preset_pair;

static bool tables_match(preset_pair presets, const wj_param *table, const wj_value *a, const wj_value *b);

static const char *dataset_of(const char *path)
{
    const char *name = wj_path_split_dataset(path, (char[PATH_MAX]){0});
    return name ? name + (*name == '/') : "";
}

static bool items_match(preset_pair presets, const wj_param *param, const wj_value *a, const wj_value *b)
{
    if (param->type <= WJ_CHOICE && param->flags & (WJ_LIST | WJ_PER_VOICE | WJ_UP_TO_LENGTH) &&
        a->count != b->count)
        return false;
    if (param->type <= WJ_CHOICE &&
        param->flags & (presets.compares_live ? WJ_READOUT : WJ_LIVE | WJ_READOUT))
        return true;
    if (a->given != b->given && (param->type > WJ_CHOICE || param->flags & WJ_OPTIONAL))
        return false;
    if (param->type <= WJ_CHOICE)
        return param->flags & WJ_LIVE && wj_param_is_level(param)
                   ? numbers_match(a, b, little_fall_db, INFINITY)
                   : numbers_match(a, b, 0, 0);
    if (!a->given)
        return true;
    if (param->type == WJ_RECORD)
        return tables_match(presets, param->fields, a->fields, b->fields);
    const uint64_t stamp = param->type == WJ_FILE_IN ? wj_preset_file_stamp(presets.a, a->text) : 0;
    return stamp ? stamp == wj_preset_file_stamp(presets.b, b->text) &&
                       strcmp(dataset_of(a->text), dataset_of(b->text)) == 0
                 : strcmp(a->text, b->text) == 0;
}

static bool tables_match(preset_pair presets, const wj_param *table, const wj_value *a, const wj_value *b)
{
    bool match = true;
    for (const wj_param *param = table; match && param->name; param++, a++, b++) {
        const bool is_list = param->flags & WJ_LIST;
        match = is_list ? a->count == b->count : items_match(presets, param, a, b);
        for (size_t i = 0; match && is_list && i < a->count; i++)
            match = items_match(presets, param, &a->items[i], &b->items[i]);
    }
    return match;
}

// Whether two nodes are the same but for their live numbers.
static bool specs_match(const wj_graph *a_graph, const wj_node_spec *a, const wj_graph *b_graph,
                        const wj_node_spec *b)
{
    return a->plugin == b->plugin && a->stays_on_cpu == b->stays_on_cpu &&
           tables_match((preset_pair){a_graph->preset, b_graph->preset}, a->plugin->params, a->values,
                        b->values);
}

static const char *midi_source_of(const wj_graph *graph, const wj_node_spec *spec)
{
    return spec->midi.from == WJ_INPUT_NODE ? "" : graph->vertices[spec->midi.from].spec->name;
}

bool wj_is_same_instrument(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                           const wj_vertex *vertex)
{
    const wj_node_spec *a = old->spec, *b = vertex->spec;
    return old->instance->node.takes_midi && vertex->instance->node.takes_midi &&
           a->midi.channel == b->midi.channel &&
           strcmp(midi_source_of(old_graph, a), midi_source_of(graph, b)) == 0 &&
           (vertex->is_primed || specs_match(old_graph, a, graph, b));
}

// This compares the values as the presets wrote them. The live values may be changing on the control thread,
// and they carry over wherever the written ones agree.
bool wj_sounds_alike(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                     const wj_vertex *vertex)
{
    const wj_node_spec *a = old->spec, *b = vertex->spec;
    return a->plugin == b->plugin && tables_match((preset_pair){old_graph->preset, graph->preset, true},
                                                  a->params, a->written, b->written);
}

static bool is_up_to_date(const wj_instance *instance)
{
    const wj_file_use *input = instance->inputs;
    while (input && input->stamp == wj_file_stamp(input->path))
        input = input->next;
    if (instance->remote && wj_child_has_failed(instance->remote->child))
        return !input && instance->remote->is_given_up && instance->engine->load_must_play;
    return !input && !instance->is_outdated && !instance->is_silenced;
}

static bool names_match(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool scans_match(const wj_scan_notes *a, const wj_scan_notes *b)
{
    return a->views == b->views && names_match(a->darks, b->darks) && names_match(a->flats, b->flats) &&
           names_match(a->angles, b->angles) && names_match(a->gap, b->gap) &&
           a->first_number == b->first_number && a->last_number == b->last_number;
}

static bool shapes_match(const wj_shape *a, const wj_shape *b)
{
    bool match = a->element == b->element && a->rank == b->rank && a->max_batch == b->max_batch &&
                 a->carrier_hz == b->carrier_hz && a->center_offset_hz == b->center_offset_hz &&
                 a->wave_speed == b->wave_speed && a->interval_s == b->interval_s &&
                 a->has_sync == b->has_sync && a->columns == b->columns && a->is_power == b->is_power &&
                 a->is_on_host == b->is_on_host && a->recorded_hz == b->recorded_hz &&
                 a->has_own_clock == b->has_own_clock && a->unsigned_zero == b->unsigned_zero &&
                 scans_match(&a->scan, &b->scan);
    for (const wj_axis *x = a->axes, *y = b->axes; match && x < a->axes + a->rank; x++, y++)
        match = x->count == y->count && x->start == y->start && x->step == y->step &&
                strcmp(x->name, y->name) == 0 && strcmp(x->unit, y->unit) == 0;
    return match;
}

// Whether every node that consumes this one's frames, directly or not, was there before.
static bool consumers_match(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                            const wj_vertex *vertex)
{
    bool match = true;
    for (const wj_vertex *consumer = graph->vertices;
         match && consumer < graph->vertices + graph->preset->node_count; consumer++) {
        const wj_node_spec *spec = consumer->spec;
        if (spec->plugin->input != WJ_PORT_FRAMES || spec->from.taps->node != vertex - graph->vertices)
            continue;
        const wj_vertex *counterpart = wj_graph_find(old_graph, spec->name);
        match = counterpart && specs_match(old_graph, counterpart->spec, graph, spec) &&
                counterpart->spec->from.taps->node == old - old_graph->vertices &&
                consumers_match(old_graph, counterpart, graph, consumer);
    }
    return match;
}

bool wj_is_unchanged(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                     const wj_vertex *vertex, const wj_shape *in_shape)
{
    const wj_plugin *plugin = vertex->spec->plugin;
    const bool has_ended = old->instance->has_ended;
    if (has_ended && old->instance->has_failed)
        return false;
    if ((has_ended || old->instance->node.can_start_again) && !consumers_match(old_graph, old, graph, vertex))
        return false;
    // What a delay or a reverb holds from before a crossover must not come out behind it.
    if (old->lineage != vertex->lineage && !(plugin->flags & WJ_OBSERVES))
        return false;
    return specs_match(old_graph, old->spec, graph, vertex->spec) &&
           old->feed.channels == vertex->feed.channels &&
           old->spec->key_channels == vertex->spec->key_channels &&
           (!in_shape || shapes_match(&old->instance->in_shape, in_shape)) && is_up_to_date(old->instance);
}

static bool tap_matches(const wj_graph *a_graph, const wj_tap *a, const wj_graph *b_graph, const wj_tap *b)
{
    if (a->first != b->first || a->count != b->count)
        return false;
    if (a->node == WJ_INPUT_NODE || b->node == WJ_INPUT_NODE)
        return a->node == b->node && a_graph->preset->inputs == b_graph->preset->inputs;
    const wj_vertex *x = &a_graph->vertices[a->node], *y = &b_graph->vertices[b->node];
    return strcmp(x->spec->name, y->spec->name) == 0 && x->lineage == y->lineage &&
           x->instance->node.out_channels == y->instance->node.out_channels;
}

bool wj_taps_match(const wj_graph *a_graph, const wj_wiring *a, const wj_graph *b_graph, const wj_wiring *b)
{
    bool match = a->count == b->count;
    for (size_t i = 0; match && i < a->count; i++)
        match = tap_matches(a_graph, &a->taps[i], b_graph, &b->taps[i]);
    return match;
}

bool wj_feeds_match(const wj_graph *a_graph, const wj_feed *a, const wj_graph *b_graph, const wj_feed *b)
{
    bool match = wj_formats_match(a_graph->format, b_graph->format) &&
                 wj_taps_match(a_graph, a->wiring, b_graph, b->wiring);
    for (size_t i = 0; match && i < a->wiring->count; i++) {
        if (a->wiring->taps[i].node == WJ_INPUT_NODE)
            continue;
        const wj_vertex *x = &a_graph->vertices[a->wiring->taps[i].node],
                        *y = &b_graph->vertices[b->wiring->taps[i].node];
        match = x->latency == y->latency && x->instance->backend == y->instance->backend;
    }
    return match;
}

bool wj_names_match(const wj_names *a, const wj_names *b)
{
    bool match = a->count == b->count;
    for (size_t i = 0; match && i < a->count; i++)
        match = strcmp(a->names[i], b->names[i]) == 0;
    return match;
}

const char *wj_find_mismatch(const wj_graph *old_graph, const wj_graph *graph)
{
    if (!wj_formats_match(old_graph->format, graph->format))
        return "JACK's rate or period changed";
    if (old_graph->preset->midi_out.origin && !graph->preset->midi_out.origin)
        return "the port midi_out goes";
    // The instruments must get their note-offs while they are still connected.
    if (old_graph->preset->midi_out.origin &&
        !wj_names_match(&old_graph->preset->midi_send, &graph->preset->midi_send))
        return "the connections of midi_out changed";
    if (old_graph->output.latency != graph->output.latency)
        return "the latency changed";
    bool match = old_graph->preset->inputs == graph->preset->inputs &&
                 wj_feeds_match(old_graph, &old_graph->output, graph, &graph->output);
    // A node that came or went shows in the feed of another, unless nothing hears it.
    for (const wj_vertex *vertex = graph->vertices;
         match && vertex < graph->vertices + graph->preset->node_count; vertex++) {
        const wj_vertex *old = wj_graph_find(old_graph, vertex->spec->name);
        if (old && vertex->spec->plugin->output == WJ_PORT_SIGNAL)
            match = old->spec->plugin->output == WJ_PORT_SIGNAL &&
                    wj_feeds_match(old_graph, &old->feed, graph, &vertex->feed) &&
                    old->instance->backend == vertex->instance->backend &&
                    old->instance->node.out_channels == vertex->instance->node.out_channels;
    }
    return match ? NULL : "the wiring changed";
}
