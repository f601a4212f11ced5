#include "response/model.h"

#include "base/message.h"
#include "formats/file.h"
#include "preset/params.h"
#include "response/nodes.h"

#include <string.h>

// The control thread copies the values, so their limit keeps that to about a millisecond.
enum { MOST_VALUE_BYTES = 2 << 20, MOST_FILE_NODE_BYTES = 128 << 20, PERIOD = 1024 };
static const wj_analysis_cost most = {.paths = 2048, .steps = 5e4, .transforms = 64, .taps = 5e7};

// These stand for a node that counts as bypassed, since its own plugin may go with its preset.
static const wj_plugin idle_plugin = {.name = "", .flags = WJ_OBSERVES}, unknown_plugin = {.name = ""};

static wj_status refuse_size(wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT, "this is too large to draw while it plays; use `warpjack response`");
}

// Gives NULL if `error` holds a failure, also one from before.
static void *copy(wj_model *self, const void *from, size_t count, size_t size, wj_error *error)
{
    self->bytes += count * size;
    if (error->status == WJ_OK && self->bytes > MOST_VALUE_BYTES)
        (void)refuse_size(error);
    if (error->status != WJ_OK || !from)
        return NULL;
    void *room = wj_arena_allocate(&self->preset.arena, count + (count == 0), size);
    if (!room)
        (void)wj_out_of_memory(error);
    return room ? memcpy(room, from, count * size) : NULL;
}

static const char *copy_text(wj_model *self, const char *text, wj_error *error)
{
    return text ? copy(self, text, strlen(text) + 1, 1, error) : NULL;
}

// `step` is 1 for a table with a row for each value, and 0 for the items of a list.
static wj_value *copy_values(wj_model *self, const wj_param *params, size_t step, const wj_value *from,
                             size_t count, wj_error *error)
{
    wj_value *values = copy(self, from, count, sizeof *from, error);
    for (size_t i = 0; values && error->status == WJ_OK && i < count; i++, params += step) {
        wj_value *value = &values[i];
        value->origin = self->preset.path;
        value->text = copy_text(self, value->text, error);
        value->numbers = value->numbers && !value->items
                             ? copy(self, value->numbers, value->count, sizeof(double), error)
                             : NULL;
        if (value->items)
            value->items = copy_values(self, params, 0, value->items, value->count, error);
        if (value->fields)
            value->fields =
                copy_values(self, params->fields, 1, value->fields, wj_table_rows(params->fields), error);
    }
    return values;
}

static wj_wiring copy_wiring(wj_model *self, wj_wiring wiring, wj_error *error)
{
    wiring.taps = copy(self, wiring.taps, wiring.count, sizeof *wiring.taps, error);
    for (size_t t = 0; wiring.taps && t < wiring.count; t++)
        wiring.taps[t].origin = self->preset.path;
    return wiring;
}

static void note_file(wj_model *self, wj_model_node *node, const char *path, uint64_t stamp, wj_error *error)
{
    const wj_file_use use = {node->files, copy_text(self, path, error), .stamp = stamp};
    node->files = copy(self, &use, 1, sizeof use, error);
}

// A path that is a pattern has no stamp, and the instance lists its files.
static void note_named_files(wj_model *self, wj_model_node *node, const wj_preset *playing,
                             const wj_param *param, const wj_value *value, wj_error *error)
{
    const uint64_t stamp =
        param->type == WJ_FILE_IN && value->text ? wj_preset_file_stamp(playing, value->text) : 0;
    if (stamp)
        note_file(self, node, value->text, stamp, error);
    for (size_t i = 0; value->items && i < value->count; i++)
        note_named_files(self, node, playing, param, &value->items[i], error);
    for (size_t i = 0; value->fields && param->fields[i].name; i++)
        note_named_files(self, node, playing, &param->fields[i], &value->fields[i], error);
}

static size_t bytes_of(const wj_instance *instance)
{
    wj_footprint footprint = {0};
    wj_store_measure(&instance->store, &footprint);
    return footprint.host_bytes + footprint.device_bytes;
}

static wj_status take_values(wj_model *self, size_t at, const wj_graph *graph, wj_error *error)
{
    wj_model_node *node = &self->nodes[at];
    wj_node_spec *spec = &self->preset.nodes[at];
    const wj_vertex *playing = &graph->vertices[node->index];
    const wj_node_spec *from = playing->spec;
    spec->plugin = from->plugin;
    spec->params = from->plugin->params;
    spec->rows = from->rows;
    spec->values = copy_values(self, from->params, 1, from->values, from->rows, error);
    spec->written = copy_values(self, from->params, 1, from->written, from->rows, error);
    WJ_TRY(error->status);
    for (size_t row = 0; row < from->rows; row++)
        note_named_files(self, node, graph->preset, &from->params[row], &from->values[row], error);
    for (const wj_file_use *use = playing->instance->inputs; use && error->status == WJ_OK; use = use->next)
        note_file(self, node, use->path, use->stamp, error);
    WJ_TRY(error->status);
    self->playing_bytes += node->files ? bytes_of(playing->instance) : 0;
    if (self->playing_bytes > MOST_FILE_NODE_BYTES)
        return refuse_size(error);
    return wj_rates_record(self->rates, playing->instance->rates, &(uint64_t){0}, error);
}

// Each node has an instance that holds only its channels, until it is configured.
static wj_status take_node(wj_model *self, size_t at, const wj_graph *graph, size_t index, bool is_heard,
                           wj_error *error)
{
    static double off;
    static wj_value no_bypass = {.count = 1, .numbers = &off};
    const wj_vertex *playing = &graph->vertices[index];
    wj_node_spec *spec = &self->preset.nodes[at];
    wj_instance *instance = wj_arena_allocate(&self->preset.arena, 1, sizeof *instance);
    if (!instance)
        return wj_out_of_memory(error);
    instance->node.in_channels = playing->instance->node.in_channels;
    instance->node.out_channels = playing->instance->node.out_channels;
    *spec = (wj_node_spec){.name = copy_text(self, playing->spec->name, error),
                           .origin = self->preset.path,
                           .plugin = is_heard && wj_node_is_linear(playing) ? &idle_plugin : &unknown_plugin,
                           .rows = 1,
                           .values = &no_bypass,
                           .from = copy_wiring(self, playing->spec->from, error)};
    self->graph.vertices[at] =
        (wj_vertex){spec, instance, {&spec->from, playing->feed.channels}, .hears_input = is_heard};
    self->nodes[at] = (wj_model_node){copy_text(self, playing->spec->plugin->name, error), index,
                                      is_heard && !wj_node_is_passed(playing)};
    return self->nodes[at].needs_configuring ? take_values(self, at, graph, error) : error->status;
}

static wj_status take_graph(wj_model *self, const wj_graph *graph, wj_error *error)
{
    const wj_preset *preset = graph->preset;
    bool is_on_path[WJ_MAX_NODES] = {false};
    for (size_t t = 0; t < preset->output.count; t++)
        wj_preset_mark_path(preset, &preset->output.taps[t], is_on_path);
    for (size_t i = 0; i < preset->node_count; i++) {
        self->preset.order[i] = preset->order[i];
        WJ_TRY(take_node(self, i, graph, i, is_on_path[i] && graph->vertices[i].hears_input, error));
    }
    self->preset.inputs = preset->inputs;
    self->preset.output = copy_wiring(self, preset->output, error);
    self->graph.output.channels = graph->output.channels;
    return error->status;
}

// As a preset of that one node.
static wj_status take_alone(wj_model *self, const wj_graph *graph, size_t index, wj_error *error)
{
    static wj_tap input = {WJ_INPUT_NODE}, first_node = {0};
    const wj_vertex *playing = &graph->vertices[index];
    if (!wj_node_has_terms(playing))
        return wj_fail(error, WJ_BAD_INPUT, "%s is not known to be linear", playing->spec->name);
    WJ_TRY(take_node(self, 0, graph, index, true, error));
    self->preset.nodes->from = (wj_wiring){&input, 1};
    self->preset.inputs = playing->feed.channels;
    self->preset.output = (wj_wiring){&first_node, 1};
    self->graph.output.channels = playing->instance->node.out_channels;
    return WJ_OK;
}

wj_status wj_model_take(wj_model *model, const wj_graph *graph, uint64_t load, size_t node, wj_error *error)
{
    const size_t count = node == WJ_WHOLE_GRAPH ? graph->preset->node_count : 1;
    wj_preset *preset = &model->preset;
    *model = (wj_model){.load = load, .rates = json_object()};
    model->graph = (wj_graph){.preset = preset,
                              .format = {graph->format.rate_hz, PERIOD},
                              .vertices = wj_arena_allocate(&preset->arena, count + 1, sizeof(wj_vertex)),
                              .output.wiring = &preset->output};
    model->nodes = wj_arena_allocate(&preset->arena, count + 1, sizeof *model->nodes);
    preset->nodes = wj_arena_allocate(&preset->arena, count + 1, sizeof *preset->nodes);
    preset->order = wj_arena_allocate(&preset->arena, count + 1, sizeof *preset->order);
    if (!model->rates || !model->graph.vertices || !model->nodes || !preset->nodes || !preset->order)
        return wj_out_of_memory(error);
    preset->node_count = count;
    preset->first_rates = model->rates;
    preset->path = copy_text(model, graph->preset->path, error);
    preset->first_path = copy_text(model, graph->preset->first_path, error);
    return node == WJ_WHOLE_GRAPH ? take_graph(model, graph, error) : take_alone(model, graph, node, error);
}

// A node that is probed reads its files again each time, so those have to be checked each time.
static bool reads_only_once(const wj_node_spec *spec)
{
    return wj_spec_is_built_in(spec, "eq") || wj_spec_is_built_in(spec, "convolve");
}

static wj_status check_files(const wj_model *self, size_t at, wj_error *error)
{
    for (const wj_file_use *use = self->nodes[at].files; use; use = use->next)
        if (wj_file_stamp(use->path) != use->stamp)
            return wj_fail(error, WJ_BAD_INPUT, "a file of %s has changed since the preset was loaded",
                           self->preset.nodes[at].name);
    return WJ_OK;
}

static wj_status configure(wj_model *self, size_t at, wj_model_cache *cache, wj_error *error)
{
    wj_vertex *vertex = &self->graph.vertices[at];
    wj_instance **kept = &cache->instances[self->nodes[at].index];
    vertex->instance = NULL;
    if (*kept) {
        vertex->instance = *kept;
        vertex->instance->references++;
        return WJ_OK;
    }
    WJ_TRY(check_files(self, at, error));
    WJ_TRY(wj_instance_configure(&cache->engine, self->graph.format, &self->preset, vertex->spec,
                                 vertex->feed.channels, NULL, (wj_predecessor){0}, &(wj_placement){0},
                                 &vertex->instance, error));
    WJ_TRY(check_files(self, at, error));
    if (self->nodes[at].files && reads_only_once(vertex->spec)) {
        *kept = vertex->instance;
        vertex->instance->references++;
    }
    return WJ_OK;
}

static wj_status analyse(wj_model *self, wj_model_cache *cache, size_t *configured, wj_analysis *analysis,
                         wj_error *error)
{
    if (self->preset.inputs > most.paths || self->graph.output.channels > most.paths)
        return refuse_size(error);
    while (*configured < self->preset.node_count) {
        const size_t at = (*configured)++;
        if (self->nodes[at].needs_configuring)
            WJ_TRY(configure(self, at, cache, error));
    }
    const wj_analysis_cost cost = wj_analysis_find_cost(&self->graph, WJ_CURVES);
    if (cost.paths > most.paths || cost.steps > most.steps || cost.transforms > most.transforms ||
        cost.taps > most.taps)
        return refuse_size(error);
    return wj_analyse_curves(&self->graph, analysis, error);
}

wj_status wj_model_analyse(wj_model *model, wj_model_cache *cache, wj_analysis *analysis, wj_error *error)
{
    size_t configured = 0, kept_bytes = 0;
    for (size_t i = 0; i < WJ_MAX_NODES; i++)
        kept_bytes += cache->instances[i] ? bytes_of(cache->instances[i]) : 0;
    if (cache->load != model->load || kept_bytes > MOST_FILE_NODE_BYTES)
        wj_model_cache_clear(cache);
    // The CPU needs no opening, and closing an engine would end FFTW's plans for the whole process.
    cache->engine =
        (wj_engine){.backend = &wj_cpu_backend, .is_open = true, .is_quiet = true, .only_checks = true};
    cache->load = model->load;
    model->graph.engine = &cache->engine;
    *analysis = (wj_analysis){0};
    const wj_status status = analyse(model, cache, &configured, analysis, error);
    for (size_t at = 0; at < configured; at++)
        if (model->nodes[at].needs_configuring)
            wj_instance_release(model->graph.vertices[at].instance);
    return status;
}

void wj_model_free(wj_model *model)
{
    json_decref(model->rates);
    wj_preset_forget_files(&model->preset);
    wj_arena_free(&model->preset.arena);
}

void wj_model_cache_clear(wj_model_cache *cache)
{
    for (size_t i = 0; i < WJ_MAX_NODES; i++) {
        wj_instance_release(cache->instances[i]);
        cache->instances[i] = NULL;
    }
}
