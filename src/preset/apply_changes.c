// Gives a preset that is being loaded the changes that hold for it.
#include "preset/changes.h"

#include "base/message.h"
#include "formats/file.h"
#include "preset/alternatives.h"
#include "preset/json_text.h"
#include "preset/reader.h"
#include "preset/turns.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { FURTHEST_MOVE = 64 };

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
    json_t *now = wj_written_to_json(preset, *target), *was = json_object_get(change, "preset"),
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
            preset->nodes[node].is_early[row] |= applies && target.param->flags & WJ_LIVE;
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

// A value that has gone back to the preset's is no longer among the changes. So a row that has had one from
// them gets the preset's again.
static wj_status apply_live_row(const json_t *changes, wj_preset *preset, wj_target row, wj_error *error)
{
    wj_node_spec *spec = &preset->nodes[row.node];
    json_t *value = NULL;
    if (row.param->flags & WJ_LIVE)
        WJ_TRY(find_change(changes, preset, &row, &value, error));
    if (!value && spec->is_early[row.row] && !spec->is_set[row.row] &&
        !(value = wj_written_to_json(preset, row)))
        return wj_out_of_memory(error);
    spec->is_early[row.row] |= value != NULL;
    apply_live(&row, value);
    json_decref(value);
    return wj_spec_settle(spec, row.row, error);
}

wj_status wj_changes_apply_early(const json_t *changes, wj_preset *preset, size_t node, size_t row,
                                 wj_error *error)
{
    return apply_live_row(changes, preset, wj_preset_target(preset, node, row), error);
}

wj_status wj_changes_peek(const json_t *changes, const wj_preset *preset, size_t node, size_t row,
                          double *number, wj_error *error)
{
    const wj_target target = wj_preset_target(preset, node, row);
    json_t *value = NULL;
    WJ_TRY(find_change(changes, preset, &target, &value, error));
    *number =
        json_is_number(value) ? wj_target_clamp(&target, json_number_value(value)) : wj_number(target.value);
    json_decref(value);
    return WJ_OK;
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

static wj_status keep_lower_gain(json_t *change, const wj_preset *preset, wj_target row, wj_error *error)
{
    json_t *written = wj_written_to_json(preset, row), *lower = json_array();
    const json_t *kept = json_object_get(change, "value");
    bool is_whole = written && lower;
    for (size_t i = 0; is_whole && i < row.value->count; i++) {
        const json_t *item = json_is_array(kept) ? json_array_get(kept, i) : kept;
        const double level_db =
            fmin(row.value->numbers[i], json_is_number(item) ? json_number_value(item) : INFINITY);
        is_whole = json_array_append_new(lower, json_real(level_db)) == 0;
    }
    if (is_whole && !json_equal(written, json_object_get(change, "preset")))
        is_whole =
            json_object_set(change, "preset", written) == 0 && json_object_set(change, "value", lower) == 0;
    json_decref(written);
    json_decref(lower);
    return is_whole ? WJ_OK : wj_out_of_memory(error);
}

wj_status wj_changes_keep_lower_gains(json_t *changes, const wj_preset *preset, wj_error *error)
{
    for (size_t node = 0; node < preset->node_count; node++) {
        const json_t *keys = json_object_get(json_object_get(changes, preset->nodes[node].name), "keys");
        json_t *change = json_object_get(keys, "gain_db");
        for (size_t row = 0; change && row < preset->nodes[node].rows; row++) {
            const wj_target target = wj_preset_target(preset, node, row);
            if (strcmp(target.param->name, "gain_db") == 0 && target.param->type == WJ_NUMBER)
                WJ_TRY(keep_lower_gain(change, preset, target, error));
        }
    }
    return WJ_OK;
}
