#include "preset/lasting_limits.h"

#include "base/message.h"
#include "preset/needed_nodes.h"
#include "preset/params.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

static json_t *part_of(const wj_preset *preset, const char *name)
{
    return json_object_get(preset->lasting_limits, name);
}

// This and the next return false if there is no memory.
static bool add_range(json_t *object, const char *name, wj_range range)
{
    return json_object_set_new_nocheck(object, name, json_pack("[f, f]", range.min, range.max)) == 0;
}

static bool add_unless_empty(json_t *object, const char *name, json_t *members)
{
    const bool is_whole =
        members && (json_object_size(members) == 0 || json_object_set_nocheck(object, name, members) == 0);
    json_decref(members);
    return is_whole;
}

static bool record_node(json_t *nodes, const wj_node_spec *spec)
{
    json_t *keys = json_object();
    bool is_whole = true;
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_param *param = &spec->params[row];
        const bool holds_bypass =
            spec->plugin->output == WJ_PORT_SIGNAL && row == spec->rows - 1 && spec->limits[row].max == 0;
        if (param->flags & WJ_HAS_LIMITS || holds_bypass)
            is_whole &= add_range(keys, param->name, spec->limits[row]);
        if (param->type != WJ_RECORD)
            continue;
        json_t *fields = json_object();
        for (const wj_param *field = param->fields; field->name; field++)
            if (field->flags & WJ_HAS_LIMITS)
                is_whole &= add_range(fields, field->name, wj_param_range(field));
        is_whole &= add_unless_empty(keys, param->name, fields);
    }
    return add_unless_empty(nodes, spec->name, keys) && is_whole;
}

wj_status wj_record_lasting_limits(wj_preset *preset, wj_error *error)
{
    preset->lasting_limits = json_pack("{s:{}, s:{}}", "ranges", "needed");
    bool is_whole = preset->lasting_limits &&
                    (preset->allows_any_scene || wj_record_needed_nodes(preset, part_of(preset, "needed")));
    for (size_t i = 0; is_whole && !preset->allows_any_scene && i < preset->node_count; i++)
        is_whole = record_node(part_of(preset, "ranges"), &preset->nodes[i]);
    return is_whole ? WJ_OK : wj_out_of_memory(error);
}

// A Faust program could call the same control by another name.
static wj_status check_keys(const wj_node_spec *spec, const wj_param *table, json_t *limits, wj_error *error)
{
    const char *key = NULL;
    json_t *limit = NULL;
    json_object_foreach (limits, key, limit) {
        size_t row = 0;
        if (wj_table_find(table, spec->name, key, strlen(key), &row, error) != WJ_OK)
            return wj_within(error, "%s: with the limits that the starting preset gives %s", spec->origin,
                             spec->name);
        if (table[row].type == WJ_RECORD)
            WJ_TRY(check_keys(spec, table[row].fields, limit, error));
    }
    return WJ_OK;
}

wj_status wj_check_lasting_limits(wj_preset *scene, wj_error *error)
{
    json_t *needed = part_of(scene, "needed");
    WJ_TRY(wj_check_needed_nodes(scene, needed, error));
    for (const wj_node_spec *spec = scene->nodes; spec < scene->nodes + scene->node_count; spec++)
        if (json_object_get(needed, spec->name))
            WJ_TRY(
                check_keys(spec, spec->params, json_object_get(part_of(scene, "ranges"), spec->name), error));
    return WJ_OK;
}

static wj_status narrow(const json_t *pair, wj_param *param, wj_range *range, wj_error *error)
{
    if (!json_is_array(pair) || param->type > WJ_SWITCH)
        return WJ_OK;
    const wj_range limit = {json_number_value(json_array_get(pair, 0)),
                            json_number_value(json_array_get(pair, 1))};
    *range = (wj_range){fmax(range->min, limit.min), fmin(range->max, limit.max)};
    param->flags |= WJ_HAS_LIMITS;
    if (range->min <= range->max)
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT, "%s can take no value from %g to %g", param->name, limit.min,
                   limit.max);
}

static wj_status narrow_fields(wj_arena *arena, const json_t *pairs, wj_param *record, wj_error *error)
{
    const size_t count = wj_table_rows(record->fields);
    wj_param *fields = wj_arena_allocate(arena, count + 1, sizeof *fields);
    if (!fields)
        return wj_out_of_memory(error);
    record->fields = memcpy(fields, record->fields, count * sizeof *fields);
    for (wj_param *field = fields; field->name; field++) {
        const json_t *pair = json_object_get(pairs, field->name);
        wj_range range = wj_param_range(field);
        if (!pair || field->type >= WJ_SWITCH)
            continue;
        WJ_TRY(narrow(pair, field, &range, error));
        field->min = range.min;
        field->max = range.max;
    }
    return WJ_OK;
}

wj_status wj_inherit_limits(wj_preset *scene, wj_node_spec *spec, wj_param *table, wj_error *error)
{
    const json_t *keys = json_object_get(part_of(scene, "ranges"), spec->name);
    for (size_t row = 0; keys && row < spec->rows; row++) {
        const json_t *limits = json_object_get(keys, table[row].name);
        WJ_TRY(table[row].type == WJ_RECORD && limits
                   ? narrow_fields(&scene->arena, limits, &table[row], error)
                   : narrow(limits, &table[row], &spec->limits[row], error));
    }
    return WJ_OK;
}

wj_status wj_mention_inherited_limits(const wj_preset *scene, const wj_node_spec *spec, wj_status status,
                                      wj_error *error)
{
    if (status != WJ_BAD_INPUT || !json_object_get(part_of(scene, "ranges"), spec->name))
        return status;
    return wj_within(error, "with the limits that the starting preset gives %s", spec->name);
}
