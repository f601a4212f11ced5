#include "preset/spared_levels.h"

#include "preset/json_numbers.h"
#include "preset/preset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Plugins give their levels and mutes any name, and often no unit.
static bool may_be_level(const wj_param *param)
{
    return param->type != WJ_CHOICE && (!param->unit || !*param->unit || strcmp(param->unit, "%") == 0 ||
                                        wj_param_is_level(param) || wj_param_is_factor(param));
}

static bool is_lower(const wj_param *param, double number, double other)
{
    if (strcmp(param->name, "mute") == 0)
        return number > other;
    return (number < other || wj_param_is_factor(param)) &&
           (fabs(number) < fabs(other) || wj_param_is_level(param));
}

static json_t *spare_numbers(const wj_target *target, const json_t *other, wj_level_rule *rule)
{
    wj_value picked = *target->value;
    bool has_lowered = false;
    if (!(picked.numbers = calloc(picked.count + 1, sizeof(double))))
        return NULL;
    for (size_t i = 0; i < picked.count; i++) {
        const json_t *item = json_is_array(other) ? json_array_get(other, i) : other;
        const double number = target->value->numbers[i], theirs = json_number_value(item);
        const bool lowers =
            rule->may_lower && json_is_number(item) && is_lower(target->param, theirs, number);
        picked.numbers[i] = lowers ? theirs : number;
        has_lowered |= lowers;
    }
    rule->lowered += has_lowered;
    json_t *result = wj_numbers_to_json(target->param, &picked);
    free(picked.numbers);
    return result;
}

json_t *wj_spare_levels(const wj_target *target, json_t *other, wj_level_rule *rule)
{
    if (wj_target_has_numbers(target)) {
        const bool is_set =
            target->value->count > 0 && (target->value->given || wj_param_has_default(target->param));
        return is_set && may_be_level(target->param) && !wj_param_is_trigger(target->param) &&
                       target->param->flags & WJ_LIVE
                   ? spare_numbers(target, other, rule)
                   : json_incref(other);
    }
    if (!other || !(target->param->flags & WJ_LIVE) || json_is_null(other))
        return json_incref(other);
    json_t *picked = json_copy(other);
    for (size_t i = 0, count = wj_target_children(target); i < count; i++) {
        const wj_target child = wj_target_child(target, i);
        json_t *part = wj_spare_levels(
            &child, child.is_item ? json_array_get(other, i) : json_object_get(other, child.param->name),
            rule);
        if (part && child.is_item)
            json_array_set_new(picked, i, part);
        else if (part)
            json_object_set_new(picked, child.param->name, part);
    }
    return picked;
}
