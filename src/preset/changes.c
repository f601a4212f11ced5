#include "preset/changes.h"

#include "base/message.h"
#include "preset/reader.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char this_run_only[] = "this_run_only";

// Choices go by name, since their numbers may change in another release.
static json_t *number_to_json(const wj_param *param, double number)
{
    return param->choices ? json_string(param->choices[(size_t)number]) : json_real(number);
}

static json_t *numbers_to_json(const wj_param *param, const wj_value *value)
{
    size_t alike = 1;
    while (alike < value->count && value->numbers[alike] == value->numbers[0])
        alike++;
    if (alike == value->count && !param->length)
        return number_to_json(param, value->numbers[0]);
    json_t *list = json_array();
    for (size_t i = 0; i < value->count; i++)
        json_array_append_new(list, number_to_json(param, value->numbers[i]));
    if (json_array_size(list) == value->count)
        return list;
    json_decref(list);
    return NULL;
}

// NULL only if there is no memory.
static json_t *to_json(const wj_param *param, const wj_value *value)
{
    if (!value->given && !wj_param_has_default(param))
        return json_null();
    if (param->type <= WJ_CHOICE)
        return numbers_to_json(param, value);
    if (param->type != WJ_RECORD) {
        char real[PATH_MAX]; // the same from any working directory
        return json_string_nocheck(param->type == WJ_FILE_IN && realpath(value->text, real) ? real
                                                                                            : value->text);
    }
    json_t *record = json_object();
    for (size_t i = 0; record && param->fields[i].name; i++) {
        json_t *field = to_json(&param->fields[i], &value->fields[i]);
        if (!json_is_null(field) && json_object_set_new(record, param->fields[i].name, field) != 0) {
            json_decref(record);
            record = NULL;
        }
    }
    return record;
}

static bool note_row(json_t *keys, const wj_node_spec *spec, size_t row)
{
    const wj_param *param = &spec->params[row];
    json_t *written = to_json(param, &spec->written[row]), *value = to_json(param, &spec->values[row]);
    const bool noted =
        written && value &&
        (json_equal(written, value) ||
         json_object_set_new(keys, param->name,
                             json_pack("{s:O, s:O, s:o*}", "preset", written, "value", value, this_run_only,
                                       param->type == WJ_FILE_OUT ? json_true() : NULL)) == 0);
    json_decref(written);
    json_decref(value);
    return noted;
}

wj_status wj_changes_note(json_t *changes, const wj_preset *preset, wj_error *error)
{
    for (const wj_node_spec *spec = preset->nodes; spec < preset->nodes + preset->node_count; spec++) {
        json_t *keys = json_object();
        bool noted = keys;
        for (size_t row = 0; noted && row < spec->rows; row++)
            noted = note_row(keys, spec, row);
        if (noted && json_object_size(keys) == 0)
            json_object_del(changes, spec->name);
        else if (noted)
            noted =
                json_object_set_new(changes, spec->name,
                                    json_pack("{s:s, s:O}", "plugin", spec->plugin->name, "keys", keys)) == 0;
        json_decref(keys);
        if (!noted)
            return wj_out_of_memory(error);
    }
    return WJ_OK;
}

// Sets `*value` to the change that holds for a target, or to NULL.
static wj_status find_change(const json_t *changes, const wj_preset *preset, const wj_target *target,
                             const json_t **value, wj_error *error)
{
    const wj_node_spec *spec = &preset->nodes[target->node];
    const json_t *node = json_object_get(changes, spec->name);
    const json_t *change = json_object_get(json_object_get(node, "keys"), target->param->name);
    wj_error refusal;
    *value = NULL;
    if (!change || spec->is_set[target->row] || wj_target_check_writable(preset, target, &refusal) != WJ_OK ||
        strcmp(json_string_value(json_object_get(node, "plugin")), spec->plugin->name) != 0)
        return WJ_OK;
    json_t *written = to_json(target->param, &spec->written[target->row]);
    if (!written)
        return wj_out_of_memory(error);
    if (json_equal(written, json_object_get(change, "preset")))
        *value = json_object_get(change, "value");
    json_decref(written);
    return WJ_OK;
}

static wj_status apply_fixed(wj_preset *preset, const wj_target *target, const json_t *value, wj_error *error)
{
    const char *origin = wj_arena_print(&preset->arena, "the value kept for %s/%s",
                                        preset->nodes[target->node].name, target->param->name);
    char number[32];
    snprintf(number, sizeof number, "%.17g", wj_target_clamp(target, json_number_value(value)));
    const char *text = json_is_number(value) ? number : json_string_value(value);
    char *dump = text ? NULL : json_dumps(value, JSON_ENCODE_ANY); // JSON is YAML too
    const wj_status status = origin && (text || dump)
                                 ? wj_apply_text(preset, target, text ? text : dump, origin, error)
                                 : wj_out_of_memory(error);
    free(dump);
    return status;
}

wj_status wj_changes_apply_fixed(const json_t *changes, wj_preset *preset, wj_error *error)
{
    for (size_t node = 0; node < preset->node_count; node++) {
        for (size_t row = 0; row < preset->nodes[node].rows; row++) {
            const wj_target target = wj_preset_target(preset, node, row);
            const json_t *value = NULL;
            if (!(target.param->flags & WJ_LIVE))
                WJ_TRY(find_change(changes, preset, &target, &value, error));
            if (value)
                WJ_TRY(apply_fixed(preset, &target, value, error));
        }
    }
    return WJ_OK;
}

// Where the node has gained channels, they keep the preset's value.
static void apply_live(const wj_target *target, const json_t *value)
{
    wj_error unknown_choice;
    for (size_t i = 0; i < target->value->count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        double number = json_number_value(item);
        if (json_is_number(item) || (json_is_string(item) && target->param->choices &&
                                     wj_param_find_choice(target->param, json_string_value(item), &number,
                                                          &unknown_choice) == WJ_OK)) {
            target->value->numbers[i] = wj_target_clamp(target, number);
            target->value->given = true;
        }
    }
}

void wj_changes_apply_live(const json_t *changes, wj_preset *preset)
{
    wj_error error;
    for (size_t node = 0; node < preset->node_count; node++) {
        wj_node_spec *spec = &preset->nodes[node];
        for (size_t row = 0; row < spec->rows; row++) {
            const wj_target target = wj_preset_target(preset, node, row);
            const json_t *value = NULL;
            if (target.param->flags & WJ_LIVE &&
                find_change(changes, preset, &target, &value, &error) != WJ_OK)
                wj_log("warning: %s/%s is back at the preset's value: %s", spec->name, target.param->name,
                       error.message);
            if (value)
                apply_live(&target, value);
        }
        wj_spec_set_channels(spec, &error); // planning has checked them
    }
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
