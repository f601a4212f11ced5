#include "preset/changes.h"

#include "base/message.h"
#include "formats/file.h"
#include "preset/alternatives.h"
#include "preset/json_numbers.h"
#include "preset/json_text.h"
#include "preset/reader.h"
#include "preset/spared_levels.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char this_run_only[] = "this_run_only";

static json_t *to_json(const wj_target *target)
{
    const wj_param *param = target->param;
    const wj_value *value = target->value;
    const bool is_list = wj_target_is_list(target);
    if ((!value->given && !wj_param_has_default(param)) || wj_param_is_trigger(param))
        return json_null();
    if (wj_target_has_numbers(target))
        return wj_numbers_to_json(param, value);
    if (param->type != WJ_RECORD && !is_list) {
        char real[PATH_MAX]; // the same from any working directory
        return wj_text_to_json(param->type == WJ_FILE_IN &&
                                       !wj_param_names_standard_input(param, value->text) &&
                                       wj_real_path(value->text, real)
                                   ? real
                                   : value->text);
    }
    const size_t count = wj_target_children(target);
    if (param->type == WJ_FILE_IN && count == 1) {
        const wj_target only = wj_target_child(target, 0);
        return to_json(&only);
    }
    json_t *whole = is_list ? json_array() : json_object();
    for (size_t i = 0; whole && i < count; i++) {
        const wj_target child = wj_target_child(target, i);
        json_t *part = to_json(&child);
        if (!json_is_null(part) && (is_list ? json_array_append_new(whole, part)
                                            : json_object_set_new(whole, child.param->name, part)) != 0) {
            json_decref(whole);
            whole = NULL;
        }
    }
    return whole;
}

json_t *wj_written_to_json(const wj_preset *preset, wj_target row)
{
    row.value = &preset->nodes[row.node].written[row.row];
    return to_json(&row);
}

// Takes over `value`.
static bool note_value(json_t *keys, const wj_preset *preset, wj_target row, json_t *value)
{
    json_t *written = wj_written_to_json(preset, row);
    json_object_del(keys, row.param->name);
    const bool noted =
        written && value &&
        (json_equal(written, value) ||
         json_object_set_new(
             keys, row.param->name,
             json_pack("{s:O, s:O, s:o*}", "preset", written, "value", value, this_run_only,
                       wj_param_is_owners(row.param) ||
                               wj_param_names_standard_input(row.param, json_string_value(value))
                           ? json_true()
                           : NULL)) == 0);
    json_decref(written);
    json_decref(value);
    return noted;
}

// Takes over `keys`.
static json_t *make_entry(const wj_node_spec *spec, json_t *keys, bool is_whole)
{
    json_t *entry = !is_whole ? NULL
                    : json_object_size(keys) == 0
                        ? json_null()
                        : json_pack("{s:s, s:O}", "plugin", spec->plugin->name, "keys", keys);
    json_decref(keys);
    return entry;
}

static json_t *record_entry(const wj_preset *preset, size_t node)
{
    const wj_node_spec *spec = &preset->nodes[node];
    json_t *keys = json_object();
    bool noted = keys;
    for (size_t row = 0; noted && row < spec->rows; row++) {
        const wj_target target = wj_preset_target(preset, node, row);
        // One that is put aside follows from the change to its alternative.
        noted = wj_is_put_aside(spec, row) || note_value(keys, preset, target, to_json(&target));
    }
    return make_entry(spec, keys, noted);
}

static json_t *find_keys(const json_t *entry, const wj_node_spec *spec)
{
    const char *plugin = json_string_value(json_object_get(entry, "plugin"));
    return plugin && strcmp(plugin, spec->plugin->name) == 0 ? json_object_get(entry, "keys") : NULL;
}

// A row's value by an entry's keys. The caller releases it.
static json_t *value_in(const json_t *keys, const wj_preset *preset, wj_target row)
{
    const json_t *change = json_object_get(keys, row.param->name);
    return change ? json_incref(json_object_get(change, "value")) : wj_written_to_json(preset, row);
}

static json_t *spare(const json_t *entry, const wj_preset *preset, size_t node, wj_level_rule *rule)
{
    const wj_node_spec *spec = &preset->nodes[node];
    json_t *keys = find_keys(entry, spec) ? json_copy(find_keys(entry, spec)) : json_object();
    const bool sounds = spec->plugin->output == WJ_PORT_SIGNAL;
    bool noted = keys;
    for (size_t row = 0; noted && row < spec->rows; row++) {
        const wj_target target = wj_preset_target(preset, node, row);
        if (wj_is_put_aside(spec, row))
            continue;
        json_t *other = value_in(keys, preset, target);
        json_t *picked = sounds && row == spec->rows - 1 ? to_json(&target) // its bypass
                         : sounds && rule                ? wj_spare_levels(&target, other, rule)
                                                         : json_incref(other);
        noted = json_equal(picked, other) || note_value(keys, preset, target, json_incref(picked));
        json_decref(picked);
        json_decref(other);
    }
    return make_entry(spec, keys, noted);
}

json_t *wj_changes_spare(const json_t *entry, const wj_preset *preset, size_t node, wj_sparing how)
{
    wj_level_rule rule = {.may_lower = how == WJ_LOWER_ONE_LEVEL};
    json_t *spared = spare(entry, preset, node, how == WJ_SPARE_ONLY_BYPASS ? NULL : &rule);
    if (rule.lowered <= 1)
        return spared;
    json_decref(spared);
    return spare(entry, preset, node, &(wj_level_rule){0});
}

// `older`, but for the parts in which `now` differs from `since`.
static json_t *add_later(json_t *older, json_t *since, json_t *now)
{
    if (json_equal(since, now))
        return json_incref(older);
    const size_t count = json_array_size(now);
    const bool has_items = count > 0 && count == json_array_size(since) && count == json_array_size(older);
    if (!has_items && !(json_is_object(now) && json_is_object(older)))
        return json_incref(now);
    const char *key = NULL;
    json_t *result = json_copy(older), *part = NULL;
    for (size_t i = 0; i < count; i++)
        json_array_set_new(
            result, i, add_later(json_array_get(older, i), json_array_get(since, i), json_array_get(now, i)));
    json_object_foreach (now, key, part)
        json_object_set_new(result, key,
                            add_later(json_object_get(older, key), json_object_get(since, key), part));
    return result;
}

json_t *wj_changes_add_later(const json_t *older, const json_t *since, const wj_preset *preset, size_t node)
{
    const wj_node_spec *spec = &preset->nodes[node];
    json_t *keys = find_keys(older, spec) ? json_copy(find_keys(older, spec)) : json_object();
    bool noted = keys;
    for (size_t row = 0; noted && row < spec->rows; row++) {
        const wj_target target = wj_preset_target(preset, node, row);
        if (wj_is_put_aside(spec, row))
            continue;
        json_t *old = value_in(keys, preset, target), *was = value_in(find_keys(since, spec), preset, target),
               *now = to_json(&target);
        noted = json_equal(was, now) || note_value(keys, preset, target, add_later(old, was, now));
        json_decref(old);
        json_decref(was);
        json_decref(now);
    }
    return make_entry(spec, keys, noted);
}

wj_status wj_changes_put(json_t *changes, const char *name, json_t *entry, wj_error *error)
{
    if (!json_is_null(entry))
        return json_object_set(changes, name, entry) == 0 ? WJ_OK : wj_out_of_memory(error);
    json_object_del(changes, name);
    return WJ_OK;
}

wj_status wj_changes_record_node(json_t *changes, const wj_preset *preset, size_t node, wj_error *error)
{
    const wj_node_spec *spec = &preset->nodes[node];
    json_t *later =
        spec->disowned ? wj_changes_add_later(spec->put_back, spec->disowned, preset, node) : NULL;
    json_t *entry = !spec->disowned ? record_entry(preset, node)
                    : later         ? wj_changes_spare(later, preset, node, spec->sparing)
                                    : NULL;
    json_decref(later);
    const wj_status status = wj_changes_put(changes, spec->name, entry, error);
    json_decref(entry);
    return status;
}

wj_status wj_changes_record(json_t *changes, const wj_preset *preset, wj_error *error)
{
    for (size_t node = 0; node < preset->node_count; node++)
        WJ_TRY(wj_changes_record_node(changes, preset, node, error));
    return WJ_OK;
}

json_t *wj_changes_copy_lasting(const json_t *changes)
{
    const char *name = NULL, *key = NULL;
    json_t *copy = json_deep_copy(changes), *node = NULL, *change = NULL;
    void *spare = NULL;
    json_object_foreach (copy, name, node)
        json_object_foreach_safe (json_object_get(node, "keys"), spare, key, change)
            if (json_object_get(change, this_run_only))
                json_object_del(json_object_get(node, "keys"), key);
    return copy;
}

wj_status wj_changes_check(const json_t *changes, wj_error *error)
{
    const char *name = NULL, *key = NULL;
    json_t *node = NULL, *change = NULL;
    if (!json_is_object(changes))
        return wj_fail(error, WJ_BAD_INPUT, "'nodes' must be an object");
    json_object_foreach ((json_t *)changes, name, node) {
        json_t *keys = json_object_get(node, "keys");
        if (!json_is_string(json_object_get(node, "plugin")) || !json_is_object(keys))
            return wj_fail(error, WJ_BAD_INPUT, "the node '%s' needs 'plugin' and 'keys'", name);
        json_object_foreach (keys, key, change)
            if (!json_object_get(change, "preset") || !json_object_get(change, "value"))
                return wj_fail(error, WJ_BAD_INPUT, "%s/%s needs 'preset' and 'value'", name, key);
    }
    return WJ_OK;
}
