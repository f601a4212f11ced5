// Whom a preset talks to: JACK ports in `connect`, and subscribers in `osc`.
#include "preset/reader.h"

#include "base/message.h"
#include "formats/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NAMES = 4096, MAX_NAME_LENGTH = 1024 };

// Names that differ in a final number: "system:capture_1-8" is the stem "system:capture_" with 1 to 8.
typedef struct series {
    int stem_length;
    size_t first, count; // the count is 0 for a plain name
    bool descends;
} series;

static series parse_series(const char *name)
{
    const char *dash = strrchr(name, '-'), *digits = dash;
    while (digits && digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    size_t first = 0, last = 0;
    if (!dash || !wj_parse_count(digits, (size_t)(dash - digits), WJ_MAX_CHANNELS, &first) ||
        !wj_parse_count(dash + 1, strlen(dash + 1), WJ_MAX_CHANNELS, &last))
        return (series){0};
    return (series){(int)(digits - name), first, 1 + (last < first ? first - last : last - first),
                    last < first};
}

static wj_status add_names(wj_reader *reader, const yaml_node_t *item, bool are_ports, wj_names *list)
{
    const char *name = wj_yaml_text(item);
    if (!name || !strchr(name, ':'))
        return wj_reader_fail(reader, item, "write this as %s", are_ports ? "CLIENT:PORT" : "HOST:PORT");
    if (strlen(name) > MAX_NAME_LENGTH)
        return wj_reader_fail(reader, item, "this name is longer than the limit of %d characters",
                              MAX_NAME_LENGTH);
    size_t port = 0;
    const char *port_text = strrchr(name, ':') + 1;
    if (!are_ports && (!wj_parse_count(port_text, strlen(port_text), 65535, &port) || port == 0))
        return wj_reader_fail(reader, item, "a subscriber's port must be from 1 to 65535");
    const series run = are_ports ? parse_series(name) : (series){0};
    wj_arena *arena = &reader->preset->arena;
    for (size_t i = 0; i == 0 || i < run.count; i++) {
        if (list->count == MAX_NAMES)
            return wj_reader_fail(reader, item, "this list is longer than the limit of %d", MAX_NAMES);
        list->names[list->count] = run.count ? wj_arena_print(arena, "%.*s%zu", run.stem_length, name,
                                                              run.descends ? run.first - i : run.first + i)
                                             : wj_arena_print(arena, "%s", name);
        if (!list->names[list->count++])
            return wj_out_of_memory(reader->error);
    }
    return WJ_OK;
}

static wj_status read_names(wj_reader *reader, const yaml_node_t *node, bool are_ports, wj_names *list)
{
    if (!node)
        return WJ_OK;
    list->names = wj_arena_take(&reader->preset->arena, MAX_NAMES, sizeof *list->names);
    if (!list->names)
        return wj_out_of_memory(reader->error);
    for (size_t i = 0; i < wj_yaml_length(node); i++)
        WJ_TRY(add_names(reader, wj_yaml_item(reader, node, i), are_ports, list));
    return wj_reader_origin(reader, node, &list->origin);
}

static wj_status read_osc(wj_reader *reader, const yaml_node_t *osc)
{
    static const wj_param norm_param = {.name = "norm", .type = WJ_SWITCH};
    WJ_TRY(wj_yaml_expect_keys(reader, osc, "osc", (const char *[]){"send", "norm", "map", NULL}, NULL));
    const yaml_node_t *norm = wj_yaml_find(reader, osc, "norm"), *map = wj_yaml_find(reader, osc, "map");
    double sends_norm = 0;
    if (norm)
        WJ_TRY(wj_read_number(reader, norm, &norm_param, wj_param_range(&norm_param), &sends_norm));
    reader->preset->sends_norm = sends_norm != 0;
    WJ_TRY(read_names(reader, wj_yaml_find(reader, osc, "send"), false, &reader->preset->osc_send));
    return map ? wj_read_surface(reader, map) : WJ_OK;
}

wj_status wj_read_peers(wj_reader *reader, const yaml_node_t *connect, const yaml_node_t *osc)
{
    wj_preset *preset = reader->preset;
    if (connect) {
        WJ_TRY(wj_yaml_expect_keys(reader, connect, "connect", (const char *[]){"in", "out", NULL}, NULL));
        WJ_TRY(read_names(reader, wj_yaml_find(reader, connect, "in"), true, &preset->connect_in));
        WJ_TRY(read_names(reader, wj_yaml_find(reader, connect, "out"), true, &preset->connect_out));
    }
    return osc ? read_osc(reader, osc) : WJ_OK;
}

static bool inherit(wj_arena *arena, wj_names *list, const wj_names *before)
{
    if (list->origin || !before->origin)
        return true;
    *list = (wj_names){wj_arena_take(arena, before->count, sizeof *list->names), before->count,
                       wj_arena_print(arena, "%s", before->origin)};
    bool is_whole = list->names && list->origin;
    for (size_t i = 0; is_whole && i < list->count; i++)
        is_whole = (list->names[i] = wj_arena_print(arena, "%s", before->names[i]));
    return is_whole;
}

wj_status wj_preset_inherit_connections(wj_preset *preset, const wj_preset *before, wj_error *error)
{
    return inherit(&preset->arena, &preset->connect_in, &before->connect_in) &&
                   inherit(&preset->arena, &preset->connect_out, &before->connect_out)
               ? WJ_OK
               : wj_out_of_memory(error);
}
