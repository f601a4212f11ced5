// Whom a preset talks to: JACK ports in `connect`, and subscribers in `osc`.
#include "preset/reader.h"

#include "base/message.h"
#include "formats/text.h"
#include "preset/params.h"
#include "preset/ports.h"

#include <string.h>

static wj_status add_name(wj_reader *reader, const yaml_node_t *item, bool are_ports, wj_names *list)
{
    const char *name = wj_yaml_text(item);
    if (!name || !strchr(name, ':') || strchr(name, '\n'))
        return wj_reader_fail(reader, item, "write this as %s", are_ports ? "CLIENT:PORT" : "HOST:PORT");
    if (strlen(name) > WJ_MAX_PEER_LENGTH)
        return wj_reader_fail(reader, item, "this name is longer than the limit of %d characters",
                              WJ_MAX_PEER_LENGTH);
    size_t port = 0;
    const char *port_text = strrchr(name, ':') + 1;
    if (!are_ports && (!wj_parse_count(port_text, strlen(port_text), 65535, &port) || port == 0))
        return wj_reader_fail(reader, item, "a subscriber's port must be from 1 to 65535");
    if (list->count == WJ_MAX_PEERS)
        return wj_reader_fail(reader, item, "this list is longer than the limit of %d", WJ_MAX_PEERS);
    list->names[list->count] = wj_arena_print(&reader->preset->arena, "%s", name);
    return list->names[list->count++] ? WJ_OK : wj_out_of_memory(reader->error);
}

static wj_status join_names(wj_reader *reader, wj_names *list)
{
    size_t bytes = 1;
    for (size_t i = 0; i < list->count; i++)
        bytes += strlen(list->names[i]) + 1;
    char *end = wj_arena_allocate(&reader->preset->arena, bytes, 1);
    list->written = end;
    for (size_t i = 0; end && i < list->count; i++)
        end = stpcpy(stpcpy(end, list->names[i]), "\n");
    return end ? WJ_OK : wj_out_of_memory(reader->error);
}

// Runs of ports are spelt out only when the preset is planned.
static wj_status read_names(wj_reader *reader, const yaml_node_t *node, bool are_ports, wj_names *list)
{
    if (!node)
        return WJ_OK;
    list->names = wj_arena_allocate(&reader->preset->arena, WJ_MAX_PEERS, sizeof *list->names);
    if (!list->names)
        return wj_out_of_memory(reader->error);
    for (size_t i = 0; i < wj_yaml_length(node); i++)
        WJ_TRY(add_name(reader, wj_yaml_item(reader, node, i), are_ports, list));
    if (are_ports)
        WJ_TRY(join_names(reader, list));
    return wj_reader_origin(reader, node, &list->origin);
}

static wj_status read_adm(wj_reader *reader, const yaml_node_t *adm)
{
    wj_preset *preset = reader->preset;
    const char *name = adm ? wj_yaml_text(adm) : NULL;
    if (!adm)
        return WJ_OK;
    if (!name)
        return wj_reader_fail(reader, adm, "adm takes the name of a binaural or pan node");
    if (wj_preset_find_node(preset, name, strlen(name), &preset->adm_node, reader->error) != WJ_OK)
        return wj_reader_blame(reader, adm);
    if (!wj_spec_has_sources(&preset->nodes[preset->adm_node]))
        return wj_reader_fail(reader, adm, "adm takes a binaural or pan node, and %s is neither", name);
    preset->answers_adm = true;
    return WJ_OK;
}

static wj_status read_osc(wj_reader *reader, const yaml_node_t *osc)
{
    static const wj_param norm_param = {.name = "norm", .type = WJ_SWITCH};
    WJ_TRY(
        wj_yaml_expect_keys(reader, osc, "osc", (const char *[]){"send", "norm", "map", "adm", NULL}, NULL));
    const yaml_node_t *norm = wj_yaml_find(reader, osc, "norm"), *map = wj_yaml_find(reader, osc, "map");
    double sends_norm = 0;
    if (norm)
        WJ_TRY(wj_read_number(reader, norm, &norm_param, wj_param_range(&norm_param), &sends_norm));
    reader->preset->sends_norm = sends_norm != 0;
    WJ_TRY(read_names(reader, wj_yaml_find(reader, osc, "send"), false, &reader->preset->osc_send));
    WJ_TRY(read_adm(reader, wj_yaml_find(reader, osc, "adm")));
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

bool wj_names_copy(wj_arena *arena, wj_names *list, const wj_names *before)
{
    if (!before->origin)
        return true;
    *list = (wj_names){wj_arena_allocate(arena, before->count, sizeof *list->names), before->count,
                       wj_arena_print(arena, "%s", before->origin)};
    bool is_whole = list->names && list->origin;
    for (size_t i = 0; is_whole && i < list->count; i++)
        is_whole = (list->names[i] = i > 0 && before->names[i] == before->names[i - 1]
                                         ? list->names[i - 1]
                                         : wj_arena_print(arena, "%s", before->names[i]));
    return is_whole;
}

static bool inherit(wj_arena *arena, wj_names *list, const wj_names *before)
{
    return list->origin || wj_names_copy(arena, list, before);
}

wj_status wj_preset_inherit_connections(wj_preset *preset, const wj_preset *before, wj_error *error)
{
    return inherit(&preset->arena, &preset->connect_in, &before->connect_in) &&
                   inherit(&preset->arena, &preset->connect_out, &before->connect_out) &&
                   inherit(&preset->arena, &preset->midi_connect, &before->midi_connect) &&
                   inherit(&preset->arena, &preset->midi_send, &before->midi_send)
               ? WJ_OK
               : wj_out_of_memory(error);
}
