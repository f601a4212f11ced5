#include "preset/target.h"

#include "base/message.h"
#include "formats/text.h"
#include "preset/alternatives.h"
#include "preset/params.h"

#include <math.h>
#include <string.h>

// A bank's `select` ends at its last set, once the bank has counted them.
static wj_range range_of(const wj_node_spec *spec, size_t row)
{
    wj_range range = spec->limits[row];
    if (strcmp(spec->params[row].name, "select") == 0 && wj_spec_is_built_in(spec, "bank")) {
        const wj_value *count = &spec->written[wj_spec_built_in_row(spec, "count")];
        if (count->given)
            range.max = fmax(range.min, fmin(range.max, count->numbers[0]));
    }
    return range;
}

wj_target wj_preset_target(const wj_preset *preset, size_t node, size_t row)
{
    const wj_node_spec *spec = &preset->nodes[node];
    return (wj_target){.node = node,
                       .row = row,
                       .param = &spec->params[row],
                       .value = &spec->values[row],
                       .range = range_of(spec, row)};
}

size_t wj_target_children(const wj_target *target)
{
    if (wj_target_is_list(target))
        return target->value->count;
    return target->value->fields ? wj_table_rows(target->param->fields) : 0;
}

wj_target wj_target_child(const wj_target *target, size_t index)
{
    wj_target child = *target;
    child.is_item = wj_target_is_list(target);
    if (child.is_item) {
        child.value = &target->value->items[index];
    } else {
        child.param = &target->param->fields[index];
        child.value = &target->value->fields[index];
        child.range = wj_param_range(child.param);
        child.field = index;
    }
    return child;
}

wj_status wj_target_visit(const wj_target *target, const char *address, wj_visitor *visit, void *context)
{
    const size_t count = wj_target_children(target);
    if (count == 0)
        return visit(context, target, address);
    for (size_t i = 0; i < count; i++) {
        const wj_target child = wj_target_child(target, i);
        wj_phrase longer;
        if (child.is_item)
            snprintf(longer.text, sizeof longer.text, "%s/%zu", address, i + 1);
        else
            snprintf(longer.text, sizeof longer.text, "%s/%s", address, child.param->name);
        WJ_TRY(wj_target_visit(&child, longer.text, visit, context));
    }
    return WJ_OK;
}

// Narrows a target by one more part of its address.
static wj_status descend(wj_target *target, const char *name, size_t length, wj_error *error)
{
    const wj_param *param = target->param;
    const bool is_list = wj_target_is_list(target);
    size_t index = 0;
    if (param->type == WJ_RECORD && !is_list) {
        WJ_TRY(wj_table_find(param->fields, param->name, name, length, &index, error));
        if (!target->value->fields)
            return wj_fail(error, WJ_BAD_INPUT, "%s is not in the preset, so it has no parts", param->name);
        *target = wj_target_child(target, index);
        return WJ_OK;
    }
    if (!is_list && (target->is_part || !wj_param_has_parts(param)))
        return wj_fail(error, WJ_BAD_INPUT, "%s has no part '%.*s'", param->name, (int)length, name);
    if (!wj_parse_count(name, length, WJ_MAX_CHANNELS, &index) || index-- == 0)
        return wj_fail(error, WJ_BAD_INPUT, "the parts of %s are numbered from 1, and '%.*s' is not one",
                       param->name, (int)length, name);
    if (is_list && index >= target->value->count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %s, so there is no number %zu", param->name,
                       wj_say_count(target->value->count, param->type <= WJ_CHOICE ? "row" : "item").text,
                       index + 1);
    if (is_list)
        *target = wj_target_child(target, index);
    else
        target->part = index;
    target->is_part = !is_list;
    return WJ_OK;
}

static wj_status resolve(const wj_preset *preset, const char *address, bool is_written, wj_target *target,
                         wj_error *error)
{
    size_t node = 0, row = 0, length = strcspn(address, "/");
    WJ_TRY(wj_preset_find_node(preset, address, length, &node, error));
    const wj_node_spec *spec = &preset->nodes[node];
    if (!address[length])
        return wj_fail(error, WJ_BAD_INPUT, "name a key, as in %s/KEY", spec->name);
    address += length + 1;
    length = strcspn(address, "/");
    WJ_TRY(wj_table_find(spec->params, spec->name, address, length, &row, error));
    *target = wj_preset_target(preset, node, row);
    if (is_written || (address[length] && wj_is_put_aside(spec, row))) // setting a part of it brings it back
        target->value = &spec->written[row];
    while (address[length]) {
        address += length + 1;
        length = strcspn(address, "/");
        WJ_TRY(descend(target, address, length, error));
    }
    return WJ_OK;
}

wj_status wj_preset_resolve(const wj_preset *preset, const char *address, wj_target *target, wj_error *error)
{
    return resolve(preset, address, false, target, error);
}

wj_status wj_preset_resolve_written(const wj_preset *preset, const char *address, wj_target *target,
                                    wj_error *error)
{
    return resolve(preset, address, true, target, error);
}

double wj_target_clamp(const wj_target *target, double number)
{
    number = fmin(fmax(number, target->range.min), target->range.max);
    return target->param->type == WJ_NUMBER ? number : round(number);
}

wj_status wj_spec_check_unlocked(const wj_node_spec *spec, wj_error *error)
{
    return spec->locked ? wj_fail(error, WJ_BAD_INPUT, "%s is locked by the preset", spec->name) : WJ_OK;
}

// With a `to_hz`, a band of an `eq` could become a type whose gain the limits of its `gain_db` do not bound.
static bool would_escape_limits(const wj_node_spec *spec, const wj_target *target)
{
    return wj_spec_is_built_in(spec, "eq") && strcmp(target->param->name, "to_hz") == 0 &&
           !target->value->given &&
           spec->params[target->row].fields != spec->plugin->params[target->row].fields;
}

wj_status wj_target_check_writable(const wj_preset *preset, const wj_target *target, wj_error *error)
{
    const wj_node_spec *spec = &preset->nodes[target->node];
    if (target->param->flags & WJ_READOUT)
        return wj_fail(error, WJ_BAD_INPUT, "%s is a readout, and cannot be set", target->param->name);
    if (target->param->flags & WJ_PRESET_ONLY)
        return wj_fail(error, WJ_BAD_INPUT, "%s can be changed only in the preset", target->param->name);
    if (!spec->locked && spec->protects && target->row + 1 == spec->rows)
        return wj_fail(error, WJ_BAD_INPUT, WJ_NO_BYPASS, spec->name);
    if (would_escape_limits(spec, target))
        return wj_fail(error, WJ_BAD_INPUT, "%s has limits, so an item cannot gain the key %s",
                       spec->params[target->row].name, target->param->name);
    return wj_spec_check_unlocked(spec, error);
}

wj_status wj_refuse_tree(const char *verb, const wj_target *target, wj_error *error)
{
    const wj_param *param = target->param;
    return wj_fail(error, WJ_BAD_INPUT, "%s a part of %s, such as %s/%s%s", verb, param->name, param->name,
                   param->flags & WJ_LIST ? "1/" : "",
                   param->fields && param->fields->name ? param->fields->name : "1");
}
