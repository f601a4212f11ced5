#include "preset/params.h"

#include "base/message.h"
#include "formats/text.h"

#include <math.h>
#include <string.h>
#include <strings.h>

const wj_param wj_bypass_param = {"bypass", WJ_SWITCH, WJ_LIVE,
                                  .help = "passes the input on instead, with the same latency"};

static wj_phrase cut(const char *text, size_t length)
{
    wj_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)length, text);
    return phrase;
}

size_t wj_table_rows(const wj_param *table)
{
    size_t rows = 0;
    while (table[rows].name)
        rows++;
    return rows;
}

wj_status wj_table_find(const wj_param *table, const char *owner, const char *name, size_t length,
                        size_t *row, wj_error *error)
{
    const wj_phrase word = cut(name, length);
    for (*row = 0; table[*row].name; ++*row)
        if (strcmp(table[*row].name, word.text) == 0)
            return WJ_OK;
    wj_guess guess = {.word = word.text};
    for (const wj_param *param = table; param->name; param++)
        wj_guess_offer(&guess, param->name);
    return wj_fail(error, WJ_BAD_INPUT, "%s has no key '%s'%s", owner, word.text, wj_say_guess(&guess).text);
}

wj_status wj_preset_find_node(const wj_preset *preset, const char *name, size_t length, size_t *index,
                              wj_error *error)
{
    const wj_phrase word = cut(name, length);
    for (*index = 0; *index < preset->node_count; ++*index)
        if (strcmp(preset->nodes[*index].name, word.text) == 0)
            return WJ_OK;
    wj_guess guess = {.word = word.text};
    for (size_t i = 0; i < preset->node_count; i++)
        wj_guess_offer(&guess, preset->nodes[i].name);
    return wj_fail(error, WJ_BAD_INPUT, "there is no node '%s'%s", word.text, wj_say_guess(&guess).text);
}

bool wj_param_has_default(const wj_param *param)
{
    return param->type <= WJ_CHOICE && !param->follows &&
           !(param->flags & (WJ_REQUIRED | WJ_OPTIONAL | WJ_READOUT));
}

wj_range wj_param_range(const wj_param *param)
{
    if (param->type == WJ_SWITCH)
        return (wj_range){0, 1};
    if (param->type != WJ_CHOICE)
        return (wj_range){param->min, param->max};
    size_t last = 0;
    while (param->choices[last + 1])
        last++;
    return (wj_range){0, (double)last};
}

wj_status wj_param_find_choice(const wj_param *param, const char *word, double *number, wj_error *error)
{
    wj_phrase list = {""};
    for (size_t i = 0; param->choices[i]; i++) {
        if (strcasecmp(param->choices[i], word) == 0) {
            *number = (double)i;
            return WJ_OK;
        }
        const size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? ", " : "", param->choices[i]);
    }
    return wj_fail(error, WJ_BAD_INPUT, "%s cannot be '%s'; it takes: %s", param->name, word, list.text);
}

wj_target wj_preset_target(const wj_preset *preset, size_t node, size_t row)
{
    const wj_node_spec *spec = &preset->nodes[node];
    return (wj_target){.node = node,
                       .row = row,
                       .param = &spec->params[row],
                       .value = &spec->values[row],
                       .range = spec->limits[row]};
}

// Narrows a target by one more part of its address.
static wj_status descend(wj_target *target, const char *name, size_t length, wj_error *error)
{
    const wj_param *param = target->param;
    if (param->type == WJ_RECORD) {
        size_t field = 0;
        WJ_TRY(wj_table_find(param->fields, param->name, name, length, &field, error));
        if (!target->value->given)
            return wj_fail(error, WJ_BAD_INPUT, "%s is not in the preset, so it has no parts", param->name);
        target->param = &param->fields[field];
        target->value = &target->value->fields[field];
        target->range = wj_param_range(target->param);
        return WJ_OK;
    }
    if (target->is_part || !(param->flags & WJ_PER_CHANNEL || param->length))
        return wj_fail(error, WJ_BAD_INPUT, "%s has no part '%.*s'", param->name, (int)length, name);
    if (!wj_parse_count(name, length, WJ_MAX_CHANNELS, &target->part) || target->part == 0)
        return wj_fail(error, WJ_BAD_INPUT, "the parts of %s are numbered from 1, and '%.*s' is not one",
                       param->name, (int)length, name);
    target->part--;
    target->is_part = true;
    return WJ_OK;
}

wj_status wj_preset_resolve(const wj_preset *preset, const char *address, wj_target *target, wj_error *error)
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
    while (address[length]) {
        address += length + 1;
        length = strcspn(address, "/");
        WJ_TRY(descend(target, address, length, error));
    }
    return WJ_OK;
}

double wj_target_clamp(const wj_target *target, double number)
{
    number = fmin(fmax(number, target->range.min), target->range.max);
    return target->param->type == WJ_NUMBER ? number : round(number);
}

wj_status wj_target_check_writable(const wj_preset *preset, const wj_target *target, wj_error *error)
{
    const wj_node_spec *spec = &preset->nodes[target->node];
    if (target->param->flags & WJ_READOUT)
        return wj_fail(error, WJ_BAD_INPUT, "%s is a readout, and cannot be set", target->param->name);
    if (!spec->locked && !spec->can_be_bypassed && target->row + 1 == spec->rows)
        return wj_fail(error, WJ_BAD_INPUT, WJ_NO_BYPASS, spec->name);
    return spec->locked ? wj_fail(error, WJ_BAD_INPUT, "%s is locked by the preset", spec->name) : WJ_OK;
}

static wj_status spread_row(wj_preset *preset, wj_node_spec *spec, size_t row, size_t channels,
                            wj_error *error)
{
    wj_value *value = &spec->values[row];
    if (value->count != 1 && value->count != channels)
        return wj_fail(error, WJ_BAD_INPUT, "%s: %s has %zu values, but %s has %s", value->origin,
                       spec->params[row].name, value->count, spec->name,
                       wj_say_count(channels, "channel").text);
    double *numbers = wj_arena_take(&preset->arena, channels, sizeof *numbers);
    if (!numbers)
        return wj_out_of_memory(error);
    for (size_t c = 0; c < channels; c++)
        numbers[c] = value->numbers[value->count == 1 ? 0 : c];
    value->numbers = numbers;
    value->count = channels;
    return WJ_OK;
}

wj_status wj_spec_set_channels(wj_node_spec *spec, wj_error *error)
{
    for (size_t row = 0; row < spec->rows; row++) {
        wj_value *value = &spec->values[row];
        wj_spec_follow(spec, row);
        for (const wj_channel_setting *setting = spec->channel_settings; setting; setting = setting->next) {
            if (setting->row != row)
                continue;
            if (setting->channel >= value->count)
                return wj_fail(error, WJ_BAD_INPUT, "%s: %s has only %s", setting->origin, spec->name,
                               wj_say_count(value->count, "channel").text);
            value->numbers[setting->channel] = setting->number;
            value->given = true;
        }
    }
    return WJ_OK;
}

wj_status wj_spec_spread(wj_preset *preset, wj_node_spec *spec, size_t channels, wj_error *error)
{
    for (size_t row = 0; row < spec->rows; row++)
        if (spec->params[row].flags & WJ_PER_CHANNEL)
            WJ_TRY(spread_row(preset, spec, row, channels, error));
    return wj_spec_set_channels(spec, error);
}

void wj_spec_follow(wj_node_spec *spec, size_t row)
{
    const char *leader = spec->params[row].follows;
    wj_value *value = &spec->values[row];
    for (size_t i = 0; leader && !value->given && i < row; i++)
        for (size_t c = 0; strcmp(spec->params[i].name, leader) == 0 && c < value->count; c++)
            value->numbers[c] =
                fmin(fmax(spec->values[i].numbers[c], spec->limits[row].min), spec->limits[row].max);
}
