#include "preset/copies.h"

#include "base/machine.h"
#include "base/message.h"
#include "preset/params.h"

#include <string.h>

static bool waits_for_spread(const wj_param *param, const wj_value *value)
{
    return wj_param_spreads(param) && value->count > 1 && value->given && !value->items;
}

// Of all that a value points to and a node may change.
static size_t bytes_below(const wj_param *param, const wj_value *value)
{
    size_t bytes = value->numbers && !value->items ? value->count * sizeof(double) : 0;
    for (size_t i = 0; value->items && i < value->count; i++)
        bytes += sizeof *value + bytes_below(param, &value->items[i]);
    for (size_t i = 0; value->fields && param->fields[i].name; i++)
        bytes += sizeof *value + bytes_below(&param->fields[i], &value->fields[i]);
    return bytes;
}

static void *copy_to(char **room, const void *from, size_t bytes)
{
    void *copy = memcpy(*room, from, bytes);
    *room += bytes;
    return copy;
}

// Points a value at copies of all that, which it lays in `*room`.
static void copy_below(const wj_param *param, wj_value *value, char **room)
{
    if (value->items) {
        value->numbers = NULL;
        value->items = copy_to(room, value->items, value->count * sizeof *value);
        for (size_t i = 0; i < value->count; i++)
            copy_below(param, &value->items[i], room);
    }
    if (value->numbers)
        value->numbers = copy_to(room, value->numbers, value->count * sizeof(double));
    if (value->fields) {
        value->fields = copy_to(room, value->fields, wj_table_rows(param->fields) * sizeof *value);
        for (size_t i = 0; param->fields[i].name; i++)
            copy_below(&param->fields[i], &value->fields[i], room);
    }
}

wj_status wj_copy_value(wj_preset *preset, const wj_param *param, wj_value *value, wj_error *error)
{
    const size_t bytes = bytes_below(param, value);
    WJ_TRY(wj_check_memory(bytes, error));
    char *room = wj_arena_allocate(&preset->arena, 1, bytes);
    if (!room)
        return wj_out_of_memory(error);
    copy_below(param, value, &room);
    return WJ_OK;
}

static size_t bytes_to_copy(const wj_node_spec *spec)
{
    size_t bytes = spec->rows * sizeof(wj_value);
    for (size_t row = 0; row < spec->rows; row++)
        if (!waits_for_spread(&spec->params[row], &spec->written[row]))
            bytes += bytes_below(&spec->params[row], &spec->written[row]);
    return bytes;
}

static size_t bytes_of_voices(const wj_node_spec *spec)
{
    size_t keys = 0;
    for (size_t row = 0; row < spec->rows; row++)
        keys += (spec->params[row].flags & WJ_PER_VOICE) != 0;
    return keys * wj_spec_count_voices(spec) * sizeof(double);
}

wj_status wj_copy_written(wj_preset *preset, wj_node_spec *specs, size_t count, wj_error *error)
{
    size_t bytes = 0;
    for (const wj_node_spec *spec = specs; spec < specs + count; spec++)
        bytes += bytes_to_copy(spec) + bytes_of_voices(spec);
    if (wj_check_memory(bytes, error) != WJ_OK)
        return wj_within(error, "%s: the values of its nodes", preset->path);

    for (wj_node_spec *spec = specs; spec < specs + count; spec++) {
        char *room = wj_arena_allocate(&preset->arena, 1, bytes_to_copy(spec));
        if (!room)
            return wj_out_of_memory(error);
        spec->values = copy_to(&room, spec->written, spec->rows * sizeof(wj_value));
        for (size_t row = 0; row < spec->rows; row++)
            if (!waits_for_spread(&spec->params[row], &spec->values[row]))
                copy_below(&spec->params[row], &spec->values[row], &room);
    }
    return WJ_OK;
}
