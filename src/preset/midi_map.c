#include "preset/midi_map.h"

#include "preset/params.h"
#include "preset/reader.h"

#include <string.h>

const wj_param wj_control_params[WJ_CONTROL_KINDS] = {
    [WJ_CONTROL_CC] = {"cc", WJ_INTEGER, .max = WJ_MIDI_NUMBERS - 1},
    [WJ_CONTROL_CC14] = {"cc14", WJ_INTEGER, .max = WJ_MIDI_PAIRS - 1},
    [WJ_CONTROL_NOTE] = {"note", WJ_INTEGER, .max = WJ_MIDI_NUMBERS - 1},
    [WJ_CONTROL_PROGRAM] = {"program", WJ_INTEGER, .min = 1, .max = WJ_MIDI_NUMBERS},
};
const wj_param wj_control_channel_param = {"channel", WJ_INTEGER, .min = 1, .max = WJ_MIDI_CHANNELS};

// Leaves `number` as it is if the entry does not have the key.
static wj_status read_key(wj_reader *reader, const yaml_node_t *body, const wj_param *param, int *number)
{
    const yaml_node_t *node = wj_yaml_find(reader, body, param->name);
    double read = *number;
    if (node)
        WJ_TRY(wj_read_number(reader, node, param, wj_param_range(param), &read));
    *number = (int)read;
    return WJ_OK;
}

static wj_status read_control(wj_reader *reader, const yaml_node_t *body, wj_midi_control *control)
{
    size_t named = 0;
    for (wj_control_kind kind = 0; kind < WJ_CONTROL_KINDS; kind++) {
        if (wj_yaml_find(reader, body, wj_control_params[kind].name)) {
            control->kind = kind;
            named++;
        }
    }
    if (named != 1)
        return wj_reader_fail(reader, body, "a MIDI mapping needs exactly one of cc, cc14, note and program");
    WJ_TRY(read_key(reader, body, &wj_control_params[control->kind], &control->number));
    return read_key(reader, body, &wj_control_channel_param, &control->channel);
}

static wj_status read_entry(wj_reader *reader, const yaml_node_t *body, wj_midi_mapping *entry)
{
    static const char *const keys[] = {"cc",     "cc14",   "note",    "program", "channel",
                                       "pickup", "toggle", "through", NULL};
    static const wj_param pickup = {"pickup", WJ_SWITCH}, toggle = {"toggle", WJ_SWITCH},
                          through = {"through", WJ_SWITCH};
    const char *what = "a MIDI mapping";
    int picks_up = -1, toggles = 0, passes_on = 0;
    WJ_TRY(wj_yaml_expect_mapping(reader, body, what));
    WJ_TRY(read_control(reader, body, &entry->control));
    WJ_TRY(wj_read_mapping(reader, body, what, keys, wj_midi_travel(entry->control.kind), &entry->mapping));
    WJ_TRY(read_key(reader, body, &pickup, &picks_up));
    WJ_TRY(read_key(reader, body, &toggle, &toggles));
    WJ_TRY(read_key(reader, body, &through, &passes_on));
    entry->takeover = picks_up < 0 ? WJ_TAKEOVER_GLIDE : picks_up ? WJ_TAKEOVER_PICKUP : WJ_TAKEOVER_JUMP;
    entry->toggles = toggles;
    entry->passes_on = passes_on;
    return WJ_OK;
}

wj_status wj_read_midi_map(wj_reader *reader, const yaml_node_t *map)
{
    wj_preset *preset = reader->preset;
    const size_t count = wj_yaml_length(map);
    if (count > WJ_MAX_MIDI_MAPPINGS)
        return wj_reader_fail(reader, map, "this list is longer than the limit of %d", WJ_MAX_MIDI_MAPPINGS);
    preset->midi_map = wj_arena_allocate(&preset->arena, count, sizeof *preset->midi_map);
    if (!preset->midi_map)
        return wj_out_of_memory(reader->error);
    for (size_t i = 0; i < count; i++)
        WJ_TRY(read_entry(reader, wj_yaml_item(reader, map, i), &preset->midi_map[i]));
    preset->midi_map_count = count;
    return WJ_OK;
}

static wj_status find_role(wj_midi_mapping *entry, wj_error *error)
{
    const wj_mapping *mapping = &entry->mapping;
    const wj_param *param = mapping->target.param;
    const bool is_switch = param ? param->type == WJ_SWITCH : mapping->argument == WJ_TAKES_SWITCH;
    const bool is_trigger = !param                      ? mapping->argument == WJ_TAKES_PRESS
                            : param->type == WJ_MESSAGE ? !param->fields
                                                        : wj_param_is_trigger(param) && !mapping->is_shaped;
    if (entry->toggles && (!is_switch || mapping->value || mapping->is_shaped))
        return wj_fail(error, WJ_BAD_INPUT, "'toggle' is for a switch, and goes with no 'value' or 'range'");
    entry->role = mapping->value || is_trigger       ? WJ_AS_BUTTON
                  : entry->toggles                   ? WJ_AS_TOGGLE
                  : is_switch && !mapping->is_shaped ? WJ_AS_SWITCH
                                                     : WJ_AS_FADER;
    if (entry->role == WJ_AS_FADER && !mapping->has_fader)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s needs a 'value' in the preset's map, since MIDI cannot give one", mapping->to);
    return WJ_OK;
}

static wj_status check_role(const wj_midi_mapping *entry, wj_error *error)
{
    const wj_control_kind kind = entry->control.kind;
    const bool is_fader = entry->role == WJ_AS_FADER;
    if (kind == WJ_CONTROL_PROGRAM && (is_fader || entry->role == WJ_AS_SWITCH))
        return wj_fail(error, WJ_BAD_INPUT, "a program has no position, so %s needs a 'value'",
                       entry->mapping.to);
    if (kind == WJ_CONTROL_CC14 && !is_fader)
        return wj_fail(error, WJ_BAD_INPUT, "cc14 is for faders; write cc for a button or a switch");
    if (entry->takeover == WJ_TAKEOVER_PICKUP &&
        (!is_fader || kind == WJ_CONTROL_NOTE || wj_mapping_sets_fixed_key(&entry->mapping)))
        return wj_fail(error, WJ_BAD_INPUT, "'pickup' is for a controller that moves a live number");
    return wj_mapping_check_travel(&entry->mapping, error);
}

wj_status wj_midi_mapping_resolve(const wj_preset *preset, wj_midi_mapping *entry, wj_error *error)
{
    wj_mapping *mapping = &entry->mapping;
    WJ_TRY(wj_mapping_resolve(preset, mapping, wj_say_midi_control(entry->control).text, error));
    if (mapping->target.value)
        WJ_TRY(wj_target_check_writable(preset, &mapping->target, error));
    if (strcmp(mapping->to, wj_host_commands[WJ_HOST_SUBSCRIBE].address) == 0 ||
        strcmp(mapping->to, wj_host_commands[WJ_HOST_UNSUBSCRIBE].address) == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s is only for OSC", mapping->to);
    WJ_TRY(find_role(entry, error));
    return check_role(entry, error);
}

wj_status wj_midi_map_resolve(wj_preset *preset, wj_error *error)
{
    for (size_t i = 0; i < preset->midi_map_count; i++)
        if (wj_midi_mapping_resolve(preset, &preset->midi_map[i], error) != WJ_OK)
            return wj_within(error, "%s", preset->midi_map[i].mapping.origin);
    return WJ_OK;
}

static bool has_half(wj_midi_control pair, wj_midi_control half)
{
    return pair.kind == WJ_CONTROL_CC14 && half.kind == WJ_CONTROL_CC &&
           (half.number == pair.number || half.number == pair.number + WJ_MIDI_PAIRS);
}

bool wj_midi_controls_overlap(wj_midi_control a, wj_midi_control b)
{
    return (a.channel == b.channel || !a.channel || !b.channel) &&
           ((a.kind == b.kind && a.number == b.number) || has_half(a, b) || has_half(b, a));
}

const wj_midi_mapping *wj_midi_map_find(const wj_preset *preset, wj_midi_control control)
{
    for (size_t i = 0; i < preset->midi_map_count; i++)
        if (wj_midi_controls_overlap(preset->midi_map[i].control, control))
            return &preset->midi_map[i];
    return NULL;
}

wj_phrase wj_say_midi_control(wj_midi_control control)
{
    wj_phrase said;
    snprintf(said.text, sizeof said.text, control.channel ? "%s %d on channel %d" : "%s %d",
             wj_control_params[control.kind].name, control.number, control.channel);
    return said;
}
