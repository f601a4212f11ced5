#include "preset/alternatives.h"

#include "base/message.h"
#include "preset/copies.h"
#include "preset/params.h"

#include <string.h>

static bool displaces(const wj_param *param, const wj_param *other)
{
    for (const char *name = param->instead_of; name && *name; name += strspn(name, " ")) {
        const size_t length = strcspn(name, " ");
        if (length == strlen(other->name) && strncmp(name, other->name, length) == 0)
            return true;
        name += length;
    }
    return false;
}

// Limits would be worth nothing if another key could stand in.
static bool has_limits(const wj_node_spec *spec, size_t row)
{
    const wj_range whole = wj_param_range(&spec->params[row]);
    return spec->limits[row].min != whole.min || spec->limits[row].max != whole.max ||
           spec->params[row].fields != spec->plugin->params[row].fields;
}

static wj_status put_aside(wj_preset *preset, const wj_param *param, wj_value *value, wj_error *error)
{
    const size_t count = param->flags & WJ_LIST ? 0 : param->length ? param->length : 1;
    *value = (wj_value){.count = count, .origin = value->origin};
    if (count > 0 && !(value->numbers = wj_arena_allocate(&preset->arena, count, sizeof *value->numbers)))
        return wj_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        value->numbers[i] = param->initial;
    return WJ_OK;
}

static wj_status bring_back(wj_preset *preset, wj_node_spec *spec, size_t row, wj_error *error)
{
    if (!wj_is_put_aside(spec, row))
        return WJ_OK;
    spec->values[row] = spec->written[row];
    return wj_copy_value(preset, &spec->params[row], &spec->values[row], error);
}

// What a key had put aside comes back when it goes in turn. Two that are set together both stay, and the
// plugin refuses them.
static wj_status make_way_for_row(wj_preset *preset, wj_node_spec *spec, size_t row, wj_error *error)
{
    for (size_t other = 0; other < spec->rows; other++) {
        if (!displaces(&spec->params[row], &spec->params[other]) || !spec->values[other].given ||
            spec->is_set[other] || has_limits(spec, other))
            continue;
        WJ_TRY(put_aside(preset, &spec->params[other], &spec->values[other], error));
        for (size_t each = 0; each < spec->rows; each++)
            if (displaces(&spec->params[other], &spec->params[each]))
                WJ_TRY(bring_back(preset, spec, each, error));
    }
    return bring_back(preset, spec, row, error);
}

wj_status wj_make_way(wj_preset *preset, const wj_target *target, wj_error *error)
{
    wj_node_spec *spec = &preset->nodes[target->node];
    const bool is_whole_field =
        target->param != &spec->params[target->row] && !target->is_item && !target->is_part;
    if (is_whole_field && !wj_is_put_aside(spec, target->row) && !has_limits(spec, target->row)) {
        const wj_param *fields = target->param - target->field;
        wj_value *values = target->value - target->field;
        for (size_t i = 0; fields[i].name; i++)
            if (displaces(target->param, &fields[i]))
                WJ_TRY(put_aside(preset, &fields[i], &values[i], error));
    }
    return make_way_for_row(preset, spec, target->row, error);
}
