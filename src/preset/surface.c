#include "preset/surface.h"

#include "base/message.h"
#include "preset/reader.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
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

static wj_status read_keys(wj_reader *reader, const yaml_node_t *body, wj_mapping *mapping)
{
    wj_value *values = NULL;
    WJ_TRY(wj_yaml_expect_keys(reader, body, mapping->address, NULL, keys));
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

static wj_status read_mapping(wj_reader *reader, const yaml_node_t *key, const yaml_node_t *body,
                              wj_mapping *mapping)
{
    wj_arena *arena = &reader->preset->arena;
    const char *address = wj_yaml_text(key);
    if (address[0] != '/' || strpbrk(address, " #*,?[]{}") || strlen(address) > WJ_MAX_ADDRESS_LENGTH)
        return wj_reader_fail(reader, key, "'%s' is not a plain OSC address, such as /1/fader3", address);
    if (strncmp(address, "/host/", 6) == 0 || strncmp(address, "/norm/", 6) == 0)
        return wj_reader_fail(reader, key, "addresses under %.5s are warpjack's own", address);
    *mapping = (wj_mapping){address, wj_yaml_text(body), .travel = {0, 1}};
    if (!mapping->to)
        WJ_TRY(read_keys(reader, body, mapping));
    if (!mapping->to || strlen(mapping->to) >= WJ_MAX_ADDRESS_LENGTH)
        return wj_reader_fail(reader, body, "this is too long for an address");
    mapping->address = wj_arena_print(arena, "%s", address);
    mapping->to = wj_arena_print(arena, "/%s", mapping->to + (mapping->to[0] == '/'));
    return mapping->address && mapping->to ? wj_reader_origin(reader, body, &mapping->origin)
                                           : wj_out_of_memory(reader->error);
}

static int compare(const void *a, const void *b)
{
    return strcmp(((const wj_mapping *)a)->address, ((const wj_mapping *)b)->address);
}

wj_status wj_read_surface(wj_reader *reader, const yaml_node_t *map)
{
    wj_preset *preset = reader->preset;
    WJ_TRY(wj_yaml_expect_mapping(reader, map, "map"));
    const size_t count = wj_yaml_pair_count(map);
    preset->mappings = wj_arena_allocate(&preset->arena, count, sizeof *preset->mappings);
    if (!preset->mappings)
        return wj_out_of_memory(reader->error);
    for (size_t i = 0; i < count; i++)
        WJ_TRY(read_mapping(reader, wj_yaml_key(reader, map, i), wj_yaml_value(reader, map, i),
                            &preset->mappings[i]));
    preset->mapping_count = count;
    qsort(preset->mappings, count, sizeof *preset->mappings, compare);
    return WJ_OK;
}

static void lay_fader(wj_mapping *mapping)
{
    const wj_target *target = &mapping->target;
    mapping->has_fader = wj_target_has_numbers(target) && !mapping->value;
    mapping->fader =
        wj_fader_make(target->param, mapping->has_range ? mapping->range : target->range, mapping->curve);
    mapping->fader.travel = mapping->travel;
}

static wj_status resolve_command(wj_mapping *mapping, wj_error *error)
{
    wj_host_command command = 0;
    if (wj_find_host_command(mapping->to, &command, error) != WJ_OK)
        return wj_within(error, "a control cannot send %s", mapping->to);
    if (command == WJ_HOST_STATUS)
        return wj_fail(error, WJ_BAD_INPUT, "a control cannot send %s, which only asks", mapping->to);
    mapping->argument = wj_host_commands[command].argument;
    if (mapping->argument == WJ_TAKES_SEVERAL)
        return wj_fail(error, WJ_BAD_INPUT, "a control cannot send %s, which takes several arguments",
                       mapping->to);
    if (command == WJ_HOST_VOLUME) {
        mapping->target = wj_volume_target();
        lay_fader(mapping);
    }
    return WJ_OK;
}

static wj_status resolve(const wj_preset *preset, wj_mapping *mapping, wj_error *error)
{
    const char *name = mapping->to + 1, *rest = name + strcspn(name, "/");
    wj_target *target = &mapping->target;
    if (strncmp(mapping->to, "/host/", 6) == 0)
        return resolve_command(mapping, error);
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
    lay_fader(mapping);
    if (mapping->has_fader && is_readout && !mapping->has_range && target->range.min == target->range.max)
        return wj_fail(error, WJ_BAD_INPUT, "the readout %s needs a 'range'", target->param->name);
    return WJ_OK;
}

static wj_status check_shape(const wj_mapping *mapping, wj_error *error)
{
    const double low = fmin(mapping->fader.range.min, mapping->fader.range.max);
    if (mapping->is_shaped && !mapping->has_fader)
        return wj_fail(error, WJ_BAD_INPUT, "'range', 'from' and 'curve' are for faders, and %s is not one",
                       mapping->address);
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

wj_status wj_surface_resolve(wj_preset *preset, wj_error *error)
{
    for (size_t i = 0; i < preset->mapping_count; i++) {
        wj_mapping *mapping = &preset->mappings[i];
        if (resolve(preset, mapping, error) != WJ_OK || check_shape(mapping, error) != WJ_OK ||
            read_button(mapping, error) != WJ_OK)
            return wj_within(error, "%s", mapping->origin);
    }
    return WJ_OK;
}

const wj_mapping *wj_surface_find(const wj_preset *preset, const char *address)
{
    if (preset->mapping_count == 0)
        return NULL;
    return bsearch(&(wj_mapping){address}, preset->mappings, preset->mapping_count, sizeof(wj_mapping),
                   compare);
}
