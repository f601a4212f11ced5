// A preset's `midi`, and its nodes' `midi_from` and `midi_channel`.
#include "preset/reader.h"

#include "base/message.h"
#include "preset/ports.h"

#include <string.h>

static wj_status read_source(wj_reader *reader, const yaml_node_t *name, wj_midi_wiring *wiring)
{
    const char *text = wj_yaml_word(name);
    size_t index = 0;
    if (!text)
        return wj_reader_fail(reader, name, "name one node here");
    if (wj_preset_find_node(reader->preset, text, strlen(text), &index, reader->error) != WJ_OK)
        return wj_reader_blame(reader, name);
    wiring->from = (int)index;
    return wj_reader_origin(reader, name, &wiring->origin);
}

wj_status wj_read_midi_wiring(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    static const wj_param param = {.name = "midi_channel", .type = WJ_INTEGER, .min = 1, .max = 16};
    const yaml_node_t *from = wj_yaml_find_node_key(reader, body, spec->plugin, "midi_from");
    const yaml_node_t *channel = wj_yaml_find_node_key(reader, body, spec->plugin, param.name);
    spec->midi = (wj_midi_wiring){WJ_INPUT_NODE};
    if (channel) {
        double number = 0;
        WJ_TRY(wj_read_number(reader, channel, &param, wj_param_range(&param), &number));
        WJ_TRY(wj_reader_origin(reader, channel, &spec->midi.origin));
        spec->midi.channel = (uint32_t)number;
    }
    return from ? read_source(reader, from, &spec->midi) : WJ_OK;
}

static wj_status read_patterns(wj_reader *reader, const yaml_node_t *list, wj_names *patterns)
{
    if (!list)
        return WJ_OK;
    wj_arena *arena = &reader->preset->arena;
    if (wj_yaml_length(list) > WJ_MAX_PEERS)
        return wj_reader_fail(reader, list, "this list is longer than the limit of %d", WJ_MAX_PEERS);
    patterns->names = wj_arena_allocate(arena, wj_yaml_length(list), sizeof *patterns->names);
    for (; patterns->count < wj_yaml_length(list); patterns->count++) {
        const yaml_node_t *item = wj_yaml_item(reader, list, patterns->count);
        const char *text = wj_yaml_text(item);
        if (!text || !strpbrk(text, ":*") || strlen(text) > WJ_MAX_PEER_LENGTH)
            return wj_reader_fail(
                reader, item, "write this as CLIENT:PORT, of at most %d characters; * stands for any text",
                WJ_MAX_PEER_LENGTH);
        if (!patterns->names || !(patterns->names[patterns->count] = wj_arena_print(arena, "%s", text)))
            return wj_out_of_memory(reader->error);
    }
    return wj_reader_origin(reader, list, &patterns->origin);
}

wj_status wj_read_midi(wj_reader *reader, const yaml_node_t *midi)
{
    wj_preset *preset = reader->preset;
    preset->has_midi = midi;
    if (!midi)
        return WJ_OK;
    WJ_TRY(wj_yaml_expect_keys(reader, midi, "midi", (const char *[]){"connect", "out", "send", "map", NULL},
                               NULL));
    const yaml_node_t *out = wj_yaml_find(reader, midi, "out"), *send = wj_yaml_find(reader, midi, "send");
    const yaml_node_t *map = wj_yaml_find(reader, midi, "map");
    if (map)
        WJ_TRY(wj_read_midi_map(reader, map));
    if (send && !out)
        return wj_reader_fail(reader, send, "'send' needs 'out', which names the node whose MIDI is sent");
    if (out)
        WJ_TRY(read_source(reader, out, &preset->midi_out));
    WJ_TRY(read_patterns(reader, wj_yaml_find(reader, midi, "connect"), &preset->midi_connect));
    return read_patterns(reader, send, &preset->midi_send);
}
