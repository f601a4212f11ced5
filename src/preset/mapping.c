#include "preset/mapping.h"

#include "base/message.h"
#include "preset/params.h"
#include "preset/reader.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { TO, VALUE, RANGE, FROM, CURVE };

static const wj_param keys[] = {
    [TO] = {"to", WJ_TEXT, WJ_REQUIRED, .help = "a parameter or a command, as in level/gain_db"},
    [VALUE] = {"value", WJ_TEXT},
    [RANGE] = {"range", WJ_NUMBER, WJ_OPTIONAL, NULL, -FLT_MAX, FLT_MAX, .length = 2},
    [FROM] = {"from", WJ_NUMBER, WJ_OPTIONAL, NULL, -FLT_MAX, FLT_MAX, .length = 2},
    [CURVE] = {"curve", WJ_CHOICE, .choices = (const char *const[]){"fitting", "linear", "log", NULL}},
    {0},
};

static wj_status read_keys(wj_reader *reader, const yaml_node_t *body, const char *what,
                           const char *const *other_keys, wj_mapping *mapping)
{
    wj_value *values = NULL;
    WJ_TRY(wj_yaml_expect_keys(reader, body, what, other_keys, keys));
    WJ_TRY(wj_read_values(reader, body, keys, NULL, &values));
    mapping->to = values[TO].text;
    mapping->value = values[VALUE].text;
    mapping->curve = wj_count(&values[CURVE]);
    mapping->has_range = values[RANGE].given;
    mapping->is_shaped = values[RANGE].given || values[FROM].given || values[CURVE].given;
    mapping->range = (wj_range){values[RANGE].numbers[0], values[RANGE].numbers[1]};
    if (values[FROM].given)
        mapping->travel = (wj_range){values[FROM].numbers[0], values[FROM].numbers[1]};
    return mapping->travel.min != mapping->travel.max
               ? WJ_OK
               : wj_reader_fail(reader, body, "'from' needs two different ends");
}

wj_status wj_read_mapping(wj_reader *reader, const yaml_node_t *body, const char *what,
                          const char *const *other_keys, wj_range travel, wj_mapping *mapping)
{
    *mapping = (wj_mapping){wj_yaml_text(body), .travel = travel};
    if (!mapping->to)
        WJ_TRY(read_keys(reader, body, what, other_keys, mapping));
    if (!mapping->to || strlen(mapping->to) >= WJ_MAX_ADDRESS_LENGTH)
        return wj_reader_fail(reader, body, "this is too long for an address");
    mapping->to = wj_arena_print(&reader->preset->arena, "/%s", mapping->to + (mapping->to[0] == '/'));
    return mapping->to ? wj_reader_origin(reader, body, &mapping->origin) : wj_out_of_memory(reader->error);
}

static bool has_no_unit(const wj_param *param)
{
    return !param->unit || !*param->unit;
}

static bool is_in_percent(const wj_param *param)
{
    return param->unit && strcmp(param->unit, "%") == 0;
}

static bool is_named_with(const wj_param *param, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(param->name, *words) ||
            (param->labels && *param->labels && strcasestr(*param->labels, *words)))
            return true;
    return false;
}

// Many LV2 plugins and Faust programs state no unit for a gain, or only in its name.
static bool is_named_as_gain(const wj_param *param)
{
    static const char *const words[] = {"gain", "level", "volume", "output", "trim", "makeup", "(dB)", NULL};
    return (has_no_unit(param) || is_in_percent(param)) && param->type == WJ_NUMBER && !param->points &&
           is_named_with(param, words);
}

// Others give it any name. So whatever reaches from unity to above it could be one, as a factor or in dB,
// unless it is a count or a choice.
static bool is_unknown_control(const wj_preset *preset, const wj_target *target)
{
    static const char *const other_units[] = {"Hz", "(ms)", "(s)", NULL};
    const wj_param *param = target->param;
    const double unity = is_in_percent(param) ? 100 : 1;
    const bool is_count = param->type == WJ_INTEGER && param->min >= -1;
    return wj_spec_has_foreign_controls(&preset->nodes[target->node]) && param->type <= WJ_INTEGER &&
           (has_no_unit(param) || is_in_percent(param)) && !is_count && param->min <= unity &&
           param->max > unity && !(param->flags & (WJ_READOUT | WJ_TRIGGER | WJ_ENUMERATED)) &&
           !is_named_with(param, other_units);
}

static bool is_in_db(const wj_param *param)
{
    return wj_param_is_level(param) || (is_named_as_gain(param) && param->min < -1);
}

static bool is_gain(const wj_preset *preset, const wj_target *target)
{
    const wj_param *param = target->param;
    return preset->nodes[target->node].plugin->output == WJ_PORT_SIGNAL && wj_target_has_numbers(target) &&
           !(param->flags & WJ_READOUT) &&
           (wj_param_is_level(param) || wj_param_is_factor(param) || is_named_as_gain(param) ||
            strcmp(param->name, "matrix") == 0);
}

// What the preset's text gives the mapping's key, or 0. Of several channels it is the quietest, since a fader
// sets them all.
static double written_gain(const wj_preset *preset, const wj_mapping *mapping)
{
    wj_target written;
    if (wj_preset_resolve_written(preset, mapping->to + 1, &written, &(wj_error){0}) != WJ_OK ||
        !written.value->numbers || (!written.value->given && written.param->flags & WJ_OPTIONAL))
        return 0;
    const double *numbers = written.value->numbers;
    if (written.is_part && written.part < written.value->count)
        return numbers[written.part];
    double least = numbers[0];
    for (size_t i = 1; i < written.value->count; i++)
        if (mapping->is_in_db ? numbers[i] < least : fabs(numbers[i]) < fabs(least))
            least = numbers[i];
    return least;
}

// A gain's own range goes far above what anyone wants at the top of a fader. So the fader ends at 0 dB, or at
// the preset's value if that is higher. One on a linear factor starts from 0, and keeps the preset's sign.
static wj_range safe_range(const wj_preset *preset, const wj_mapping *mapping)
{
    const wj_target *target = &mapping->target;
    const double written = written_gain(preset, mapping);
    if (is_named_as_gain(target->param) && !mapping->is_in_db) { // its default is all that tells of unity
        const double top = fmax(written, target->param->initial);
        return (wj_range){target->range.min,
                          wj_target_clamp(target, top > target->range.min ? top : target->range.min + 1)};
    }
    const wj_range range = mapping->is_in_db
                               ? (wj_range){target->range.min, fmax(written, 0)}
                               : (wj_range){0, written < 0 ? fmin(written, -1) : fmax(written, 1)};
    return (wj_range){wj_target_clamp(target, range.min), wj_target_clamp(target, range.max)};
}

static void lay_fader(const wj_preset *preset, wj_mapping *mapping)
{
    const wj_target *target = &mapping->target;
    wj_range range = mapping->has_range ? mapping->range : wj_fader_range(target->param, target->range);
    mapping->has_fader = wj_target_has_numbers(target) && !mapping->value;
    mapping->is_gain = !target->value || is_gain(preset, target);
    mapping->is_in_db = is_in_db(target->param);
    const bool is_unbounded =
        mapping->has_fader && target->value && !mapping->has_range && !(target->param->flags & WJ_HAS_LIMITS);
    mapping->may_be_gain = is_unbounded && !mapping->is_gain && is_unknown_control(preset, target);
    if (is_unbounded && mapping->is_gain) {
        range = safe_range(preset, mapping);
        mapping->is_stuck = range.min == range.max;
    }
    mapping->fader = wj_fader_make(target->param, range, mapping->curve);
    mapping->fader.travel = mapping->travel;
}

static wj_status resolve_command(const wj_preset *preset, wj_mapping *mapping, wj_error *error)
{
    wj_host_command command = 0;
    if (wj_find_host_command(mapping->to, &command, error) != WJ_OK)
        return wj_within(error, "a control cannot send %s", mapping->to);
    if (command == WJ_HOST_STATUS || command == WJ_HOST_LEARNT)
        return wj_fail(error, WJ_BAD_INPUT, "a control cannot send %s, which only asks", mapping->to);
    mapping->argument = wj_host_commands[command].argument;
    if (mapping->argument == WJ_TAKES_SEVERAL)
        return wj_fail(error, WJ_BAD_INPUT, "a control cannot send %s, which takes several arguments",
                       mapping->to);
    if (command == WJ_HOST_VOLUME) {
        mapping->target = wj_volume_target();
        lay_fader(preset, mapping);
    }
    return WJ_OK;
}

static wj_status resolve(const wj_preset *preset, wj_mapping *mapping, wj_error *error)
{
    const char *name = mapping->to + 1, *rest = name + strcspn(name, "/");
    wj_target *target = &mapping->target;
    if (strncmp(mapping->to, "/host/", 6) == 0)
        return resolve_command(preset, mapping, error);
    if (strcmp(rest, "/reset") == 0) {
        WJ_TRY(wj_preset_find_node(preset, name, (size_t)(rest - name), &target->node, error));
        return wj_spec_check_unlocked(&preset->nodes[target->node], error);
    }
    WJ_TRY(wj_preset_resolve(preset, name, target, error));
    if (wj_is_tree(target))
        return wj_refuse_tree("name", target, error);
    const bool is_readout = target->param->flags & WJ_READOUT;
    if (!is_readout || mapping->value)
        WJ_TRY(wj_target_check_writable(preset, target, error));
    lay_fader(preset, mapping);
    if (mapping->has_fader && is_readout && !mapping->has_range && target->range.min == target->range.max)
        return wj_fail(error, WJ_BAD_INPUT, "the readout %s needs a 'range'", target->param->name);
    return WJ_OK;
}

static wj_status check_shape(const wj_mapping *mapping, const char *control, wj_error *error)
{
    const double low = fmin(mapping->fader.range.min, mapping->fader.range.max);
    if (mapping->is_shaped && !mapping->has_fader)
        return wj_fail(error, WJ_BAD_INPUT, "'range', 'from' and 'curve' are for faders, and %s is not one",
                       control);
    if (mapping->curve == WJ_CURVE_LOG && low < 0)
        return wj_fail(error, WJ_BAD_INPUT, "a log curve cannot go below 0, and this range goes to %g", low);
    return WJ_OK;
}

// A button's value is written as the key's own would be.
static wj_status read_button(wj_mapping *mapping, wj_error *error)
{
    static const wj_param number = {"value", WJ_NUMBER}, state = {"value", WJ_SWITCH};
    const wj_param *param = mapping->target.param;
    if (!param || param->type == WJ_MESSAGE)
        param = mapping->argument == WJ_TAKES_SWITCH ? &state : &number;
    mapping->has_number = mapping->value && param->type <= WJ_CHOICE && mapping->argument != WJ_TAKES_NAME;
    return mapping->has_number ? wj_parse_as(param, mapping->value, &mapping->number, error) : WJ_OK;
}

wj_status wj_mapping_resolve(const wj_preset *preset, wj_mapping *mapping, const char *control,
                             wj_error *error)
{
    WJ_TRY(resolve(preset, mapping, error));
    WJ_TRY(check_shape(mapping, control, error));
    return read_button(mapping, error);
}

wj_status wj_mapping_check_reach(const wj_mapping *mapping, double value, wj_error *error)
{
    const wj_param *param = mapping->target.param;
    const double top = mapping->fader.range.max, rounding = 1e-3;
    const double excess = mapping->is_in_db ? value - top : fabs(value) - fabs(top);
    if (mapping->may_be_gain)
        return wj_mapping_check_travel(mapping, error);
    if (!mapping->is_gain || param->flags & WJ_HAS_LIMITS || !(excess > rounding))
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT,
                   "that would take %s to %g, and a fader goes past %g only if its node has 'limits'",
                   param->name, value, top);
}

wj_status wj_mapping_check_travel(const wj_mapping *mapping, wj_error *error)
{
    if (mapping->may_be_gain)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s goes from %g to %g, and may be a gain for all that its plugin says; give its node "
                       "'limits', or the mapping a 'range'",
                       mapping->target.param->name, mapping->target.range.min, mapping->target.range.max);
    if (!mapping->is_stuck)
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT,
                   "a fader takes %s no higher than %g, where it begins; give its node 'limits', or the "
                   "mapping a 'range'",
                   mapping->target.param->name, mapping->fader.range.max);
}
