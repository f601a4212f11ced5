#include "preset/needed_nodes.h"

#include "base/message.h"
#include "faust/program.h"
#include "preset/params.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// What reaches the outputs. A side chain does not.
typedef struct hearing {
    const wj_preset *preset;
    const wj_node_spec *cut; // nothing passes this node; may be NULL
    bool nodes[WJ_MAX_NODES];
    bool has_sound;   // from an input or a source
    int32_t inputs[]; // the taps that take each. There is one more, as they are first counted by their ends.
} hearing;

static bool is_source(const wj_node_spec *spec)
{
    return spec->from.count == spec->key_taps;
}

static void follow(hearing *self, const wj_tap *taps, size_t count)
{
    const size_t inputs = self->preset->inputs;
    for (const wj_tap *tap = taps; tap < taps + count; tap++) {
        if (tap->node == WJ_INPUT_NODE) {
            const size_t end = tap->count ? (size_t)tap->first + tap->count : inputs;
            if (tap->first < end && end <= inputs) { // or the plan will refuse it
                self->inputs[tap->first]++;
                self->inputs[end]--;
            }
            self->has_sound = true;
            continue;
        }
        const wj_node_spec *spec = &self->preset->nodes[tap->node];
        if (spec == self->cut || self->nodes[tap->node])
            continue;
        self->nodes[tap->node] = true;
        self->has_sound |= is_source(spec);
        follow(self, spec->from.taps, spec->from.count - spec->key_taps);
    }
}

// The caller frees it. NULL if there is no memory.
static hearing *listen_without(const wj_preset *preset, const wj_node_spec *cut)
{
    hearing *self = calloc(1, sizeof *self + (preset->inputs + (size_t)1) * sizeof *self->inputs);
    if (self) {
        self->preset = preset;
        self->cut = cut;
        follow(self, preset->output.taps, preset->output.count);
        for (size_t c = 1; c < preset->inputs; c++)
            self->inputs[c] += self->inputs[c - 1];
    }
    return self;
}

// A level that may be 0 dB holds nothing back. Limits on our other keys are mostly a fader's ends, but of
// another author's nobody knows.
static bool holds_back(const wj_node_spec *spec, const wj_param *param, wj_range range)
{
    const unsigned flags = spec->plugin->flags;
    if (!(param->flags & WJ_HAS_LIMITS))
        return false;
    if (flags & WJ_PROTECTS || strcmp(param->name, wj_bypass_param.name) == 0)
        return true;
    if (wj_param_is_level(param))
        return range.max < 0 || (range.min > 0 && !(flags & WJ_FLAT));
    if (param->flags & WJ_IS_SIGNED_FACTOR)
        return fmax(-range.min, range.max) < 1;
    if (flags & WJ_IS_OUTSIDE || wj_spec_has_foreign_controls(spec))
        return !(flags & (WJ_FLAT | WJ_OBSERVES));
    return strcmp(param->name, "mute") == 0 && range.min > 0;
}

// To leave a node out is to bypass it, so one whose limits allow that is not needed.
static bool is_needed(const wj_node_spec *spec)
{
    if (is_source(spec) || !spec->refuses_bypass)
        return false;
    bool found = false;
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_param *param = &spec->params[row];
        found |= holds_back(spec, param, spec->limits[row]);
        for (const wj_param *field = param->fields; param->type == WJ_RECORD && field->name; field++)
            found |= holds_back(spec, field, wj_param_range(field));
    }
    return found;
}

// A Faust program's name changes with its code.
static const char *plugin_name(const wj_node_spec *spec)
{
    const wj_faust_program *program = wj_faust_program_of(spec->plugin);
    return (program ? program->family : spec->plugin)->name;
}

// `others` is what would be heard without the node.
static json_t *describe(const hearing *all, const hearing *others)
{
    const wj_preset *preset = all->preset;
    json_t *sources = json_array(), *inputs = json_array();
    json_t *entry = json_pack("{s:s, s:o, s:o, s:b}", "plugin", plugin_name(others->cut), "sources", sources,
                              "inputs", inputs, "is_only_way", !others->has_sound);
    bool is_whole = entry;
    for (size_t i = 0; is_whole && i < preset->node_count; i++)
        if (all->nodes[i] && !others->nodes[i] && is_source(&preset->nodes[i]))
            is_whole = json_array_append_new(sources, json_string(preset->nodes[i].name)) == 0;
    for (json_int_t first = 0, end = 0; is_whole && first < preset->inputs; first = ++end) {
        while (end < preset->inputs && all->inputs[end] && !others->inputs[end])
            end++;
        if (first < end)
            is_whole = json_array_append_new(inputs, json_pack("[I, I]", first, end)) == 0;
    }
    if (!is_whole)
        json_decref(entry);
    return is_whole ? entry : NULL;
}

bool wj_record_needed_nodes(const wj_preset *preset, json_t *needed)
{
    hearing *all = listen_without(preset, NULL);
    bool is_whole = all;
    for (size_t i = 0; is_whole && i < preset->node_count; i++) {
        const wj_node_spec *spec = &preset->nodes[i];
        if (!all->nodes[i] || !is_needed(spec))
            continue;
        hearing *others = listen_without(preset, spec);
        is_whole = others && json_object_set_new(needed, spec->name, describe(all, others)) == 0;
        free(others);
    }
    free(all);
    return is_whole;
}

static const wj_node_spec *find_heard(const hearing *self, const char *name)
{
    for (size_t i = 0; i < self->preset->node_count; i++)
        if (self->nodes[i] && strcmp(self->preset->nodes[i].name, name) == 0)
            return &self->preset->nodes[i];
    return NULL;
}

static bool leads_round(const hearing *others, const json_t *entry)
{
    bool found = others->has_sound && json_is_true(json_object_get(entry, "is_only_way"));
    const json_t *sources = json_object_get(entry, "sources"), *inputs = json_object_get(entry, "inputs");
    for (size_t i = 0; i < json_array_size(sources); i++)
        found |= find_heard(others, json_string_value(json_array_get(sources, i))) != NULL;
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *span = json_array_get(inputs, i);
        const json_int_t end = json_integer_value(json_array_get(span, 1));
        for (json_int_t c = json_integer_value(json_array_get(span, 0));
             c < end && c < others->preset->inputs; c++)
            found |= others->inputs[c] > 0;
    }
    return found;
}

static wj_status check_node(const hearing *all, const char *name, const json_t *entry, wj_error *error)
{
    static const char remedy[] = "copy the node into the scene, or allow its bypass in those limits";
    const wj_node_spec *spec = find_heard(all, name);
    const char *plugin = json_string_value(json_object_get(entry, "plugin"));
    if (!spec || strcmp(plugin_name(spec), plugin) != 0)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s does not play through the %s named %s, which the starting preset gives limits; %s",
                       all->preset->path, plugin, name, remedy);
    hearing *others = listen_without(all->preset, spec);
    if (!others)
        return wj_out_of_memory(error);
    const bool is_avoided = leads_round(others, entry);
    free(others);
    if (is_avoided)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s leads sound round the %s named %s, which the starting preset gives limits; %s",
                       all->preset->path, plugin, name, remedy);
    return WJ_OK;
}

wj_status wj_check_needed_nodes(const wj_preset *scene, json_t *needed, wj_error *error)
{
    hearing *all = listen_without(scene, NULL);
    if (!all)
        return wj_out_of_memory(error);
    wj_status status = WJ_OK;
    const char *name = NULL;
    const json_t *entry = NULL;
    json_object_foreach (needed, name, entry)
        if (status == WJ_OK && all->has_sound)
            status = check_node(all, name, entry, error);
    free(all);
    return status;
}
