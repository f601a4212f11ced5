#include "preset/preset.h"

#include "base/message.h"
#include "formats/file.h"
#include "formats/text.h"
#include "isolation/stand_in.h"
#include "preset/chains.h"
#include "preset/changes.h"
#include "preset/faust.h"
#include "preset/import/import.h"
#include "preset/lasting_limits.h"
#include "preset/midi_map.h"
#include "preset/params.h"
#include "preset/reader.h"
#include "preset/sample_counts.h"
#include "preset/surface.h"
#include "preset/vetting.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MAX_PRESET_BYTES = 16 * 1000 * 1000, MAX_VOICES = 1 << 24 };

static wj_status read_version(wj_reader *reader, const yaml_node_t *root)
{
    static const wj_param param = {.name = "version", .type = WJ_INTEGER, .max = INT32_MAX};
    const yaml_node_t *node = wj_yaml_find(reader, root, param.name);
    double version = FORMAT_VERSION;
    if (node)
        WJ_TRY(wj_read_number(reader, node, &param, wj_param_range(&param), &version));
    if (version != FORMAT_VERSION)
        return wj_reader_fail(reader, node, "this warpjack reads presets of version %d, not %.0f",
                              FORMAT_VERSION, version);
    return WJ_OK;
}

static wj_status read_inputs(wj_reader *reader, const yaml_node_t *root)
{
    static const wj_param param = {.name = "inputs", .type = WJ_INTEGER, .max = WJ_MAX_CHANNELS};
    const yaml_node_t *node = wj_yaml_find(reader, root, param.name);
    double inputs = 0;
    if (node)
        WJ_TRY(wj_read_number(reader, node, &param, wj_param_range(&param), &inputs));
    reader->preset->inputs = (uint32_t)inputs;
    return WJ_OK;
}

static wj_status read_scenes(wj_reader *reader, const yaml_node_t *root)
{
    const yaml_node_t *node = wj_yaml_find(reader, root, "scenes");
    if (node && (!wj_yaml_word(node) || strcmp(wj_yaml_text(node), "any") != 0))
        return wj_reader_fail(reader, node, "write 'scenes: any', or leave it out");
    reader->preset->allows_any_scene = node;
    return WJ_OK;
}

static wj_status read_document(wj_reader *reader)
{
    static const char *const keys[] = {"version", "inputs", "nodes",  "output", "connect",
                                       "midi",    "osc",    "scenes", NULL};
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    WJ_TRY(wj_yaml_expect_mapping(reader, root, "a preset"));
    WJ_TRY(read_version(reader, root)); // before the keys, which a later version may add to
    WJ_TRY(wj_yaml_expect_keys(reader, root, "a preset", keys, NULL));
    if (!wj_yaml_find(reader, root, "version"))
        return wj_reader_fail(reader, root, "a preset needs 'version: %d'", FORMAT_VERSION);
    WJ_TRY(read_inputs(reader, root));
    WJ_TRY(read_scenes(reader, root));

    const yaml_node_t *nodes = wj_yaml_find(reader, root, "nodes");
    if (!nodes)
        return wj_reader_fail(reader, root, "a preset needs 'nodes'");
    WJ_TRY(wj_read_nodes(reader, nodes));
    WJ_TRY(wj_read_wiring(reader, nodes, wj_yaml_find(reader, root, "output")));
    WJ_TRY(wj_read_midi(reader, wj_yaml_find(reader, root, "midi")));
    wj_preset_link_chains(reader->preset);
    return wj_read_peers(reader, wj_yaml_find(reader, root, "connect"), wj_yaml_find(reader, root, "osc"));
}

static wj_status read_text(wj_preset *preset, const char *text, wj_catalogue catalogue, wj_error *error)
{
    const char *slash = strrchr(preset->path, '/');
    wj_reader reader = {
        .preset = preset, .error = error, .name = preset->path, .has_lines = true, .catalogue = catalogue};
    reader.folder =
        wj_arena_print(&preset->arena, "%.*s", slash ? (int)(slash - preset->path) + 1 : 0, preset->path);
    preset->text = wj_arena_print(&preset->arena, "%s", text);
    if (!reader.folder || !preset->text)
        return wj_out_of_memory(error);
    WJ_TRY(wj_reader_parse(&reader, text));
    const wj_status status = read_document(&reader);
    yaml_document_delete(&reader.document);
    return status;
}

static wj_status read_file(wj_preset *preset, wj_catalogue catalogue, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_preset_use_file(preset, preset->path, false, "the preset", error));
    WJ_TRY(wj_text_load(preset->path, MAX_PRESET_BYTES, &text, error));
    wj_yaml_comment_out_fences(text);
    const wj_status status = read_text(preset, text, catalogue, error);
    const char *peer = status == WJ_BAD_INPUT ? wj_recognise_peer(text) : NULL;
    if (peer)
        (void)wj_fail(
            error, status,
            "%s is a configuration of %s; make a preset of it with 'warpjack import FILE -o PRESET'",
            preset->path, peer);
    free(text);
    return status;
}

static wj_status use_files(wj_preset *preset, const wj_target *target, wj_error *error)
{
    const wj_param *param = target->param;
    const bool is_file = param->type != WJ_TEXT && !wj_param_reads_as_number(param, target->value->text) &&
                         !wj_param_names_standard_input(param, target->value->text);
    const char *path = is_file ? target->value->text : NULL, *origin = target->value->origin;
    const bool is_pattern = path && param->flags & WJ_PATTERN && strpbrk(path, "{*") && !wj_file_stamp(path);
    if (path && !is_pattern &&
        wj_preset_use_file(preset, path, param->type == WJ_FILE_OUT, origin, error) != WJ_OK)
        return wj_within(error, "%s", origin);
    for (size_t i = 0, count = wj_target_children(target); i < count; i++) {
        const wj_target child = wj_target_child(target, i);
        WJ_TRY(use_files(preset, &child, error));
    }
    return WJ_OK;
}

static wj_status clamp_default(void *context, const wj_target *leaf, const char *address)
{
    (void)context, (void)address;
    if (!wj_target_has_numbers(leaf) || leaf->value->given || wj_param_is_trigger(leaf->param))
        return WJ_OK;
    for (size_t i = 0; i < leaf->value->count; i++)
        leaf->value->numbers[i] = wj_target_clamp(leaf, leaf->value->numbers[i]);
    return WJ_OK;
}

// `written` gets the same defaults as `values`, so that they never count as changes.
static wj_status set_defaults(wj_preset *preset, size_t node, wj_value *values, wj_error *error)
{
    const wj_node_spec *spec = &preset->nodes[node];
    if (wj_set_defaults(spec->plugin, spec->values, values, error) != WJ_OK)
        return wj_within(error, "%s: %s", spec->origin, spec->name);
    for (size_t row = 0; row < spec->rows; row++) {
        wj_target target = wj_preset_target(preset, node, row);
        target.value = &values[row];
        (void)wj_target_visit(&target, "", clamp_default, NULL);
    }
    return WJ_OK;
}

static wj_status complete_node(wj_preset *preset, size_t node, wj_error *error)
{
    wj_node_spec *spec = &preset->nodes[node];
    if (wj_plugin_can(spec->plugin, WJ_HAS_DEFAULTS)) {
        WJ_TRY(set_defaults(preset, node, spec->values, error));
        WJ_TRY(set_defaults(preset, node, spec->written, error));
    }
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_target target = wj_preset_target(preset, node, row);
        WJ_TRY(use_files(preset, &target, error));
    }
    wj_spec_digest_sample_counts(spec);
    return wj_spec_spread_voices(preset, spec, error);
}

// A long list costs little while nodes share it, but each spreads all its keys over that many voices.
static wj_status check_voices(const wj_preset *preset, wj_error *error)
{
    size_t voices = 0;
    for (const wj_node_spec *spec = preset->nodes; spec < preset->nodes + preset->node_count; spec++) {
        const size_t own = wj_spec_count_voices(spec);
        voices += own > 1 ? own : 0;
        if (voices > MAX_VOICES)
            return wj_fail(error, WJ_BAD_INPUT, "%s: the nodes up to %s pass the limit of %d voices",
                           spec->origin, spec->name, MAX_VOICES);
    }
    return WJ_OK;
}

static wj_status fill(wj_preset *preset, const wj_preset_source *source, wj_error *error)
{
    preset->path = preset->first_path = wj_arena_print(&preset->arena, "%s", source->path);
    if (!preset->path)
        return wj_out_of_memory(error);
    preset->ignores_unwritable = source->is_playing;
    preset->tried = source->tried;
    preset->lasting_limits = json_incref(source->lasting_limits);
    if (source->text_stamp)
        WJ_TRY(wj_preset_recall_file(preset, preset->path, source->text_stamp, "the preset", error));
    WJ_TRY(source->text ? read_text(preset, source->text, source->catalogue, error)
                        : read_file(preset, source->catalogue, error));
    WJ_TRY((preset->lasting_limits ? wj_check_lasting_limits : wj_record_lasting_limits)(preset, error));
    if (source->changes)
        WJ_TRY(wj_changes_apply_fixed(source->changes, source->skips_lost_files, preset, error));
    for (size_t i = 0; i < source->setting_count; i++) {
        const char *setting = source->settings[i];
        size_t node = 0;
        if (!source->skips_missing_nodes ||
            wj_preset_find_node(preset, setting, strcspn(setting, "/"), &node, &(wj_error){0}) == WJ_OK)
            WJ_TRY(wj_apply_setting(preset, setting, error));
    }
    WJ_TRY(check_voices(preset, error));
    for (size_t i = 0; i < preset->node_count; i++)
        WJ_TRY(complete_node(preset, i, error));
    WJ_TRY(wj_surface_resolve(preset, error));
    WJ_TRY(wj_midi_map_resolve(preset, error));
    return source->changes ? wj_changes_apply_records(source->changes, preset, error) : WJ_OK;
}

wj_status wj_preset_load(const wj_preset_source *source, wj_preset **preset, wj_error *error)
{
    *preset = calloc(1, sizeof **preset);
    const wj_status status = *preset ? fill(*preset, source, error) : wj_out_of_memory(error);
    if (status != WJ_OK) {
        wj_preset_free(*preset);
        *preset = NULL;
    }
    return status;
}

bool wj_preset_mark_path(const wj_preset *preset, const wj_tap *tap, bool *on_path)
{
    if (tap->node == WJ_INPUT_NODE || on_path[tap->node])
        return tap->node == WJ_INPUT_NODE;
    on_path[tap->node] = true;
    bool from_input = false;
    const wj_wiring *from = &preset->nodes[tap->node].from;
    for (size_t i = 0; i < from->count; i++)
        from_input |= wj_preset_mark_path(preset, &from->taps[i], on_path);
    return from_input;
}

void wj_preset_free(wj_preset *preset)
{
    if (!preset)
        return;
    wj_preset_forget_files(preset);
    wj_preset_release_faust(preset);
    json_decref(preset->lasting_limits);
    for (size_t i = 0; i < preset->node_count; i++) {
        json_decref(preset->nodes[i].put_back);
        json_decref(preset->nodes[i].disowned);
    }
    wj_arena_free(&preset->arena);
    free(preset);
}
