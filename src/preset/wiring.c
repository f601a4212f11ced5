// Who takes from whom: `from`, `output`, and the order that follows from them.
#include "preset/reader.h"

#include "base/message.h"
#include "formats/text.h"

#include <assert.h>
#include <string.h>

enum { MAX_TAPS = 1 << 24 };

static const char *const port_names[] = {
    [WJ_PORT_NONE] = "nothing", [WJ_PORT_SIGNAL] = "a signal", [WJ_PORT_FRAMES] = "frames"};

// Reads "2" or "1-32".
static bool parse_channels(const char *text, wj_tap *tap)
{
    const size_t length = strcspn(text, "-");
    const char *end = text[length] ? text + length + 1 : text;
    size_t first = 0, last = 0;
    if (!wj_parse_count(text, length, WJ_MAX_CHANNELS, &first) ||
        !wj_parse_count(end, strlen(end), WJ_MAX_CHANNELS, &last) || first < 1 || last < first)
        return false;
    tap->first = (uint32_t)first - 1;
    tap->count = (uint32_t)(last - first) + 1;
    return true;
}

static wj_status read_tap(wj_reader *reader, const yaml_node_t *node, wj_tap *tap)
{
    const char *text = wj_yaml_word(node);
    if (!text || !*text)
        return wj_reader_fail(reader, node, "name a node here, as in 'room', 'room.2' or 'in.1-32'");
    const size_t length = strcspn(text, ".");
    size_t index = 0;
    if (length == 2 && strncmp(text, "in", length) == 0)
        tap->node = WJ_INPUT_NODE;
    else if (wj_preset_find_node(reader->preset, text, length, &index, reader->error) == WJ_OK)
        tap->node = (int)index;
    else
        return wj_reader_blame(reader, node);
    if (text[length] && !parse_channels(text + length + 1, tap))
        return wj_reader_fail(reader, node, "'%s' picks no channels; they count from 1, as in .2 or .1-32",
                              text);
    return wj_reader_origin(reader, node, &tap->origin);
}

static wj_status take_taps(wj_reader *reader, size_t count, wj_wiring *wiring)
{
    wiring->count = count;
    wiring->taps = wj_arena_allocate(&reader->preset->arena, count, sizeof *wiring->taps);
    return wiring->taps ? WJ_OK : wj_out_of_memory(reader->error);
}

static wj_status read_taps(wj_reader *reader, const yaml_node_t *list, wj_wiring *wiring)
{
    if (wj_yaml_length(list) == 0)
        return wj_reader_fail(reader, list, "this list names no node");
    WJ_TRY(take_taps(reader, wj_yaml_length(list), wiring));
    for (size_t i = 0; i < wiring->count; i++)
        WJ_TRY(read_tap(reader, wj_yaml_item(reader, list, i), &wiring->taps[i]));
    return WJ_OK;
}

static wj_status tap_whole(wj_reader *reader, int node, const char *origin, wj_wiring *wiring)
{
    WJ_TRY(take_taps(reader, 1, wiring));
    wiring->taps[0] = (wj_tap){.node = node, .origin = origin};
    return WJ_OK;
}

static wj_port port_of(const wj_preset *preset, const wj_tap *tap)
{
    return tap->node == WJ_INPUT_NODE ? WJ_PORT_SIGNAL : preset->nodes[tap->node].plugin->output;
}

static bool has_only_midi(const wj_node_spec *spec)
{
    return spec->plugin->flags & WJ_MIDI_ONLY;
}

// What a node without `from` takes.
static int find_previous(const wj_preset *preset, size_t index)
{
    while (index > 0 && has_only_midi(&preset->nodes[index - 1]))
        index--;
    return (int)index - 1;
}

static wj_status check_ports(wj_reader *reader, const wj_wiring *wiring, const char *taker, wj_port wanted)
{
    const wj_preset *preset = reader->preset;
    for (size_t t = 0; t < wiring->count; t++) {
        const wj_tap *tap = &wiring->taps[t];
        const bool is_input = tap->node == WJ_INPUT_NODE;
        const wj_port given = port_of(preset, tap);
        if (given != wanted)
            return wj_fail(reader->error, WJ_BAD_INPUT, "%s: %s takes %s, but %s gives %s", tap->origin,
                           taker, port_names[wanted], is_input ? "in" : preset->nodes[tap->node].name,
                           port_names[given]);
        if (!is_input && has_only_midi(&preset->nodes[tap->node]))
            return wj_fail(reader->error, WJ_BAD_INPUT, "%s: %s gives no sound; 'midi_from' takes its MIDI",
                           tap->origin, preset->nodes[tap->node].name);
        if (is_input && preset->inputs == 0)
            return wj_fail(reader->error, WJ_BAD_INPUT,
                           "%s: %s takes from in, but the preset has no 'inputs'", tap->origin, taker);
        if (wanted == WJ_PORT_FRAMES && (wiring->count > 1 || tap->count))
            return wj_fail(reader->error, WJ_BAD_INPUT, "%s: %s takes the whole frames of one node",
                           tap->origin, taker);
    }
    return WJ_OK;
}

// The lists that nodes take from. Through aliases, a short text could name a long one a thousand times.
typedef struct sources {
    const yaml_node_t *lists[WJ_MAX_NODES];
    wj_wiring wirings[WJ_MAX_NODES];
    size_t count, taps;
} sources;

static wj_status read_taps_once(wj_reader *reader, sources *known, const yaml_node_t *list, wj_wiring *wiring)
{
    known->taps += wj_yaml_length(list);
    if (known->taps > MAX_TAPS)
        return wj_reader_fail(reader, list, "the 'from' lists of this preset pass the limit of %d items",
                              MAX_TAPS);
    for (size_t i = 0; i < known->count; i++) {
        if (known->lists[i] == list) {
            *wiring = known->wirings[i];
            return WJ_OK;
        }
    }
    WJ_TRY(read_taps(reader, list, wiring));
    known->lists[known->count] = list;
    known->wirings[known->count++] = *wiring;
    return WJ_OK;
}

static wj_status read_from(wj_reader *reader, sources *known, const yaml_node_t *from, size_t index)
{
    wj_node_spec *spec = &reader->preset->nodes[index];
    if (spec->plugin->input == WJ_PORT_NONE)
        return from ? wj_reader_fail(reader, from, "%s is a source, and takes no 'from'", spec->name) : WJ_OK;
    WJ_TRY(from ? read_taps_once(reader, known, from, &spec->from)
                : tap_whole(reader, find_previous(reader->preset, index), spec->origin, &spec->from));
    assert(spec->from.taps);
    if (!(spec->plugin->flags & WJ_TAKES_SIGNALS) ||
        port_of(reader->preset, spec->from.taps) != WJ_PORT_SIGNAL)
        return check_ports(reader, &spec->from, spec->name, spec->plugin->input);
    WJ_TRY(check_ports(reader, &spec->from, spec->name, WJ_PORT_SIGNAL));
    return wj_imply_framing(reader, spec);
}

// A side chain comes in as further channels, so it is gathered and aligned like the rest.
static wj_status read_key(wj_reader *reader, sources *known, const yaml_node_t *body, wj_node_spec *spec)
{
    const bool takes_key = wj_spec_is_built_in(spec, "compressor") || wj_spec_is_built_in(spec, "gate");
    const yaml_node_t *list = takes_key ? wj_yaml_find(reader, body, "key") : NULL;
    if (!list)
        return WJ_OK;
    const wj_wiring from = spec->from;
    wj_wiring key = {0};
    known->taps += from.count;
    WJ_TRY(read_taps_once(reader, known, list, &key));
    WJ_TRY(take_taps(reader, from.count + key.count, &spec->from));
    for (size_t t = 0; t < spec->from.count; t++)
        spec->from.taps[t] = t < from.count ? from.taps[t] : key.taps[t - from.count];
    spec->key_taps = key.count;
    return check_ports(reader, &spec->from, spec->name, WJ_PORT_SIGNAL);
}

static wj_status read_followed_volume(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    if (!wj_spec_is_built_in(spec, "loudness"))
        return WJ_OK;
    const yaml_node_t *follows = wj_yaml_find(reader, body, "follows");
    const char *name = follows ? wj_yaml_word(follows) : "host";
    size_t node = 0;
    spec->volume = (wj_followed_volume){WJ_HOST_VOLUME_NODE, wj_spec_built_in_row(spec, "volume_db")};
    if (strcmp(name, "host") == 0)
        return WJ_OK;
    if (wj_preset_find_node(reader->preset, name, strlen(name), &node, reader->error) != WJ_OK)
        return wj_reader_blame(reader, follows);
    if (!wj_spec_is_built_in(&reader->preset->nodes[node], "gain"))
        return wj_reader_fail(reader, follows, "%s can follow a gain node or host, and %s is a node of %s",
                              spec->name, name, reader->preset->nodes[node].plugin->name);
    spec->volume.node = (int)node;
    return WJ_OK;
}

typedef struct sorter {
    wj_reader *reader;
    size_t placed;
    bool is_placed[WJ_MAX_NODES];
    size_t path[WJ_MAX_NODES];
} sorter;

static wj_status report_cycle(const sorter *sort, size_t first, size_t depth)
{
    const wj_node_spec *nodes = sort->reader->preset->nodes, *start = &nodes[sort->path[first]];
    char loop[512] = "";
    for (size_t i = depth; i-- > first;)
        snprintf(loop + strlen(loop), sizeof loop - strlen(loop), " -> %s", nodes[sort->path[i]].name);
    return wj_fail(sort->reader->error, WJ_BAD_INPUT, "%s: the nodes form a cycle: %s%s", start->origin,
                   start->name, loop);
}

static wj_status place(sorter *sort, size_t index, size_t depth)
{
    wj_preset *preset = sort->reader->preset;
    if (sort->is_placed[index])
        return WJ_OK;
    for (size_t i = 0; i < depth; i++)
        if (sort->path[i] == index)
            return report_cycle(sort, i, depth);
    sort->path[depth] = index;
    const wj_wiring *from = &preset->nodes[index].from;
    for (size_t i = 0; i < from->count; i++)
        if (from->taps[i].node != WJ_INPUT_NODE)
            WJ_TRY(place(sort, (size_t)from->taps[i].node, depth + 1));
    if (preset->nodes[index].midi.from != WJ_INPUT_NODE)
        WJ_TRY(place(sort, (size_t)preset->nodes[index].midi.from, depth + 1));
    sort->is_placed[index] = true;
    preset->order[sort->placed++] = index;
    return WJ_OK;
}

static wj_status sort_nodes(wj_reader *reader)
{
    wj_preset *preset = reader->preset;
    preset->order = wj_arena_allocate(&preset->arena, preset->node_count, sizeof *preset->order);
    if (!preset->order)
        return wj_out_of_memory(reader->error);
    sorter sort = {.reader = reader};
    for (size_t i = 0; i < preset->node_count; i++)
        WJ_TRY(place(&sort, i, 0));
    return WJ_OK;
}

static void mark_taken(const wj_wiring *wiring, bool *taken)
{
    for (size_t i = 0; i < wiring->count; i++)
        if (wiring->taps[i].node != WJ_INPUT_NODE)
            taken[wiring->taps[i].node] = true;
}

static wj_status choose_output(wj_reader *reader)
{
    wj_preset *preset = reader->preset;
    bool taken[WJ_MAX_NODES] = {false};
    for (size_t i = 0; i < preset->node_count; i++)
        mark_taken(&preset->nodes[i].from, taken);
    for (size_t i = 0; i < preset->node_count; i++) {
        const wj_node_spec *end = &preset->nodes[i];
        if (taken[i] || end->plugin->output != WJ_PORT_SIGNAL || has_only_midi(end))
            continue;
        if (preset->output.count > 0)
            return wj_fail(reader->error, WJ_BAD_INPUT,
                           "%s: both %s and %s end a signal branch; say with 'output' "
                           "what goes to the ports",
                           end->origin, preset->nodes[preset->output.taps[0].node].name, end->name);
        WJ_TRY(tap_whole(reader, (int)i, end->origin, &preset->output));
    }
    return WJ_OK;
}

wj_status wj_read_wiring(wj_reader *reader, const yaml_node_t *nodes, const yaml_node_t *output)
{
    wj_preset *preset = reader->preset;
    sources known = {0};
    for (size_t i = 0; i < wj_yaml_pair_count(nodes); i++) {
        const yaml_node_t *body = wj_yaml_value(reader, nodes, i);
        WJ_TRY(read_from(reader, &known, wj_yaml_find(reader, body, "from"), i));
        WJ_TRY(read_key(reader, &known, body, &preset->nodes[i]));
        WJ_TRY(read_followed_volume(reader, body, &preset->nodes[i]));
        WJ_TRY(wj_read_midi_wiring(reader, body, &preset->nodes[i]));
    }
    WJ_TRY(sort_nodes(reader));

    if (!output)
        WJ_TRY(choose_output(reader));
    else if (!wj_yaml_word(output) || strcmp(wj_yaml_text(output), "none") != 0)
        WJ_TRY(read_taps(reader, output, &preset->output));
    return check_ports(reader, &preset->output, "output", WJ_PORT_SIGNAL);
}

void wj_preset_warn_of_unused(const wj_preset *preset, bool shows_frames)
{
    bool taken[WJ_MAX_NODES] = {false};
    mark_taken(&preset->output, taken);
    if (preset->midi_out.origin)
        taken[preset->midi_out.from] = true;
    for (const wj_node_spec *spec = preset->nodes; spec < preset->nodes + preset->node_count; spec++) {
        mark_taken(&spec->from, taken);
        if (spec->midi.from != WJ_INPUT_NODE)
            taken[spec->midi.from] = true;
    }
    for (size_t i = 0; i < preset->node_count; i++) {
        const wj_node_spec *spec = &preset->nodes[i];
        const bool gives_frames = spec->plugin->output == WJ_PORT_FRAMES;
        if (!taken[i] && spec->plugin->output != WJ_PORT_NONE && !(shows_frames && gives_frames) &&
            !(spec->plugin->flags & WJ_OBSERVES))
            wj_log("warning: %s: nothing uses %s%s", spec->origin, spec->name,
                   gives_frames ? "; only the page of 'run --http' would show its frames" : "");
    }
}
