#include "preset/changes.h"

#include "base/message.h"
#include "formats/file.h"
#include "preset/alternatives.h"
#include "preset/json_numbers.h"
#include "preset/json_text.h"
#include "preset/reader.h"
#include "preset/spared_levels.h"
#include "preset/turns.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FURTHEST_MOVE = 64 };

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

static json_t *written_to_json(const wj_preset *preset, wj_target row)
{
    row.value = &preset->nodes[row.node].written[row.row];
    return to_json(&row);
}

// Takes over `value`.
static bool note_value(json_t *keys, const wj_preset *preset, wj_target row, json_t *value)
{
    json_t *written = written_to_json(preset, row);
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

static json_t *spare(const json_t *entry, const wj_preset *preset, size_t node, wj_level_rule *rule)
{
    const wj_node_spec *spec = &preset->nodes[node];
    const char *plugin = json_string_value(json_object_get(entry, "plugin"));
    json_t *keys = plugin && strcmp(plugin, spec->plugin->name) == 0
                       ? json_copy(json_object_get(entry, "keys"))
                       : json_object();
    const bool sounds = spec->plugin->output == WJ_PORT_SIGNAL;
    bool noted = keys;
    for (size_t row = 0; noted && row < spec->rows; row++) {
        const wj_target target = wj_preset_target(preset, node, row);
        if (wj_is_put_aside(spec, row))
            continue;
        const json_t *change = json_object_get(keys, target.param->name);
        json_t *other =
            change ? json_incref(json_object_get(change, "value")) : written_to_json(preset, target);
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
    json_t *entry = spec->is_disowned
                        ? wj_changes_spare(json_object_get(changes, spec->name), preset, node, spec->sparing)
                        : record_entry(preset, node);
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

// Where the preset's list has gained or lost items, those whose text is unchanged are found in order.
static bool merge_moved(json_t *now, json_t *was, json_t *kept)
{
    bool merged = true;
    for (size_t i = 0, next = 0; json_array_size(was) == json_array_size(kept) && i < json_array_size(now);
         i++) {
        const json_t *item = json_array_get(now, i);
        size_t old = next;
        while (old < next + FURTHEST_MOVE && !json_equal(item, json_array_get(was, old)))
            old++;
        if (old < next + FURTHEST_MOVE && !json_is_number(item)) {
            merged &= json_array_set(now, i, json_array_get(kept, old)) == 0;
            next = old + 1;
        }
    }
    return merged;
}

// Edits `now`, a record or list as the preset has it, to take the parts of `kept` whose text is as it `was`.
static bool merge(json_t *now, json_t *was, json_t *kept)
{
    const size_t count = json_array_size(now);
    if (count != json_array_size(was))
        return merge_moved(now, was, kept);
    const char *key = NULL;
    json_t *part = NULL;
    bool merged = true;
    for (size_t i = 0; count == json_array_size(kept) && i < count; i++) {
        json_t *part_now = json_array_get(now, i), *part_was = json_array_get(was, i);
        part = json_array_get(kept, i);
        merged &= json_equal(part_now, part_was) ? json_array_set(now, i, part) == 0
                                                 : merge(part_now, part_was, part);
    }
    json_object_foreach (json_is_object(now) && json_is_object(was) ? kept : NULL, key, part) {
        json_t *part_now = json_object_get(now, key), *part_was = json_object_get(was, key);
        merged &= part_now == part_was || json_equal(part_now, part_was)
                      ? json_object_set(now, key, part) == 0
                      : merge(part_now, part_was, part);
    }
    return merged;
}

// Sets `*value` to the change that holds for a row, or to NULL. The caller releases it.
static wj_status find_change(const json_t *changes, const wj_preset *preset, const wj_target *target,
                             json_t **value, wj_error *error)
{
    const wj_node_spec *spec = &preset->nodes[target->node];
    const json_t *node = json_object_get(changes, spec->name);
    const json_t *change = json_object_get(json_object_get(node, "keys"), target->param->name);
    wj_error refusal;
    *value = NULL;
    if (!change || spec->is_set[target->row] || wj_target_check_writable(preset, target, &refusal) != WJ_OK ||
        strcmp(json_string_value(json_object_get(node, "plugin")), spec->plugin->name) != 0)
        return WJ_OK;
    json_t *now = written_to_json(preset, *target), *was = json_object_get(change, "preset"),
           *kept = json_object_get(change, "value");
    bool found = now;
    if (json_equal(now, was))
        *value = json_incref(kept);
    else if (found && wj_is_tree(target) && !json_is_null(now) && (found = merge(now, was, kept)))
        *value = json_incref(now);
    json_decref(now);
    return found ? WJ_OK : wj_out_of_memory(error);
}

static wj_status restore_text(void *context, const wj_target *leaf, const char *address)
{
    (void)context, (void)address;
    if (leaf->value->text)
        wj_text_from_json((char *)leaf->value->text); // the preset's arena has just made it
    return WJ_OK;
}

static wj_status apply_fixed(wj_preset *preset, const wj_target *target, const json_t *value, wj_error *error)
{
    WJ_TRY(wj_make_way(preset, target, error));
    wj_reader reader = {preset, error, .clamps = true};
    reader.name = wj_arena_print(&preset->arena, "the value kept for %s/%s", preset->nodes[target->node].name,
                                 target->param->name);
    const char *text = json_string_value(value);
    char *dump = text ? NULL : json_dumps(value, JSON_ENCODE_ANY); // JSON is YAML too
    const wj_status status = reader.name && (text || dump)
                                 ? wj_apply_text(&reader, target, text ? text : dump)
                                 : wj_out_of_memory(error);
    free(dump);
    preset->has_kept_keys = true;
    return status == WJ_OK ? wj_target_visit(target, "", restore_text, NULL) : status;
}

static bool warn_of_lost_file(const wj_preset *preset, const wj_target *target, const json_t *value)
{
    char path[PATH_MAX];
    if (target->param->type != WJ_FILE_IN || !json_is_string(value))
        return false;
    snprintf(path, sizeof path, "%s", json_string_value(value));
    const bool is_lost = !wj_file_stamp(wj_text_from_json(path)) &&
                         !(target->param->flags & WJ_PATTERN && strpbrk(path, "{*"));
    if (is_lost)
        wj_log("warning: %s/%s is back at the preset's file, since %s has gone",
               preset->nodes[target->node].name, target->param->name, path);
    return is_lost;
}

// A live list is among them, for its length and its fixed fields.
wj_status wj_changes_apply_fixed(const json_t *changes, bool skips_lost_files, wj_preset *preset,
                                 wj_error *error)
{
    for (size_t node = 0; node < preset->node_count; node++) {
        for (size_t row = 0; row < preset->nodes[node].rows; row++) {
            const wj_target target = wj_preset_target(preset, node, row);
            json_t *value = NULL;
            if (!(target.param->flags & WJ_LIVE) || target.param->flags & WJ_LIST)
                WJ_TRY(find_change(changes, preset, &target, &value, error));
            const bool applies = value && !(skips_lost_files && warn_of_lost_file(preset, &target, value));
            const wj_status status = applies ? apply_fixed(preset, &target, value, error) : WJ_OK;
            json_decref(value);
            WJ_TRY(status);
        }
    }
    return WJ_OK;
}

// Where the node has gained channels, they keep the preset's value.
static void apply_live(const wj_target *target, const json_t *value)
{
    wj_error unknown_choice;
    if (!value || !(target->param->flags & WJ_LIVE) || wj_param_is_trigger(target->param))
        return;
    for (size_t i = 0, count = wj_target_children(target); i < count; i++) {
        const wj_target child = wj_target_child(target, i);
        apply_live(&child,
                   child.is_item ? json_array_get(value, i) : json_object_get(value, child.param->name));
    }
    for (size_t i = 0; wj_target_has_numbers(target) && i < target->value->count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        double number = json_number_value(item);
        if (json_is_number(item) || (json_is_string(item) && target->param->choices &&
                                     wj_param_find_choice(target->param, json_string_value(item), &number,
                                                          &unknown_choice) == WJ_OK)) {
            target->value->numbers[i] = wj_target_clamp(target, wj_target_wrap(target, number));
            target->value->given = true;
        }
    }
}

static wj_status apply_live_row(const json_t *changes, wj_preset *preset, wj_target row, wj_error *error)
{
    json_t *value = NULL;
    if (row.param->flags & WJ_LIVE)
        WJ_TRY(find_change(changes, preset, &row, &value, error));
    apply_live(&row, value);
    json_decref(value);
    return wj_spec_settle(&preset->nodes[row.node], row.row, error);
}

wj_status wj_changes_apply_records(const json_t *changes, wj_preset *preset, wj_error *error)
{
    for (size_t node = 0; node < preset->node_count; node++)
        for (size_t row = 0; row < preset->nodes[node].rows; row++)
            if (preset->nodes[node].params[row].type == WJ_RECORD &&
                !wj_param_has_keys_per_instance(
                    &preset->nodes[node].params[row])) // which are not yet counted
                WJ_TRY(apply_live_row(changes, preset, wj_preset_target(preset, node, row), error));
    return WJ_OK;
}

void wj_changes_apply_live(const json_t *changes, wj_preset *preset)
{
    wj_error error;
    for (size_t node = 0; node < preset->node_count; node++)
        for (size_t row = 0; row < preset->nodes[node].rows; row++)
            if (apply_live_row(changes, preset, wj_preset_target(preset, node, row), &error) != WJ_OK)
                wj_log("warning: %s/%s is back at the preset's value: %s", preset->nodes[node].name,
                       preset->nodes[node].params[row].name, error.message);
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
