#include "control/learnt.h"

#include "preset/params.h"

#include <string.h>

wj_status wj_learnt_make_entry(const wj_graph *graph, wj_midi_control control, const char *to, bool toggles,
                               wj_midi_mapping *entry, wj_error *error)
{
    if (!graph->has_midi_in)
        return wj_fail(error, WJ_BAD_INPUT, "the preset has no MIDI port; add 'midi: {}' to it");
    if (strcmp(to, wj_host_commands[WJ_HOST_QUIT].address) == 0)
        return wj_fail(error, WJ_BAD_INPUT, "only the preset's map can give %s to a control", to);
    // The first pass finds out what the address is.
    *entry = (wj_midi_mapping){{WJ_CONTROL_CC}, {to, .travel = wj_midi_travel(control.kind)}};
    WJ_TRY(wj_midi_mapping_resolve(graph->preset, entry, error));
    if (wj_mapping_sets_fixed_key(&entry->mapping))
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s is a fixed key; only the preset's map can give it to a control",
                       entry->mapping.target.param->name);
    entry->control = control;
    entry->toggles = toggles;
    entry->takeover = entry->role == WJ_AS_FADER ? WJ_TAKEOVER_PICKUP : WJ_TAKEOVER_JUMP;
    return wj_midi_mapping_resolve(graph->preset, entry, error);
}

wj_status wj_learnt_bind(wj_learnt_control *learnt, const wj_graph *graph, wj_error *error)
{
    learnt->is_idle = true;
    WJ_TRY(wj_learnt_make_entry(graph, learnt->control, learnt->to, learnt->toggles, &learnt->entry, error));
    const wj_midi_mapping *rival = wj_midi_map_find(graph->preset, learnt->control);
    if (rival)
        return wj_fail(error, WJ_BAD_INPUT, "the preset maps %s to %s",
                       wj_say_midi_control(rival->control).text, rival->mapping.to);
    learnt->is_idle = false;
    return WJ_OK;
}

void wj_learnt_bind_all(wj_learnt *learnt, const wj_graph *graph)
{
    wj_error why_idle;
    for (size_t i = 0; i < learnt->count; i++)
        (void)wj_learnt_bind(&learnt->controls[i], graph, &why_idle);
}

wj_learnt_control *wj_learnt_find(wj_learnt *learnt, const char *to, const wj_midi_control *control)
{
    for (wj_learnt_control *each = learnt->controls; each < learnt->controls + learnt->count; each++)
        if (strcmp(each->to, to) == 0 || (control && wj_midi_controls_overlap(each->control, *control)))
            return each;
    return NULL;
}

wj_learnt_control *wj_learnt_add(wj_learnt *learnt, const char *to, wj_midi_control control, bool toggles)
{
    wj_learnt_control *added = &learnt->controls[learnt->count++];
    *added = (wj_learnt_control){control, .toggles = toggles, .is_idle = true};
    snprintf(added->to, sizeof added->to, "%s", to);
    learnt->changes++;
    return added;
}

void wj_learnt_remove(wj_learnt *learnt, wj_learnt_control *control)
{
    memmove(control, control + 1, (size_t)(learnt->controls + --learnt->count - control) * sizeof *control);
    learnt->changes++;
}

json_t *wj_learnt_to_json(const wj_learnt *learnt)
{
    json_t *list = json_array();
    for (const wj_learnt_control *each = learnt->controls; each < learnt->controls + learnt->count; each++) {
        const wj_midi_control *control = &each->control;
        if (json_array_append_new(list,
                                  json_pack("{s:i, s:i, s:s, s:o*}", wj_control_params[control->kind].name,
                                            control->number, "channel", control->channel, "to", each->to,
                                            "toggle", each->toggles ? json_true() : NULL)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static wj_status read_number(const json_t *item, const wj_param *param, int *number, wj_error *error)
{
    const json_t *value = json_object_get(item, param->name);
    if (!json_is_number(value))
        return wj_fail(error, WJ_BAD_INPUT, "%s must be a number", param->name);
    WJ_TRY(wj_param_check_number(param, wj_param_range(param), json_number_value(value), error));
    *number = (int)json_number_value(value);
    return WJ_OK;
}

static wj_status read_item(wj_learnt *learnt, const json_t *item, wj_error *error)
{
    const char *to = json_string_value(json_object_get(item, "to"));
    wj_midi_control control = {0};
    while (control.kind < WJ_CONTROL_KINDS && !json_object_get(item, wj_control_params[control.kind].name))
        control.kind++;
    if (control.kind == WJ_CONTROL_KINDS || !to || to[0] != '/' || strlen(to) > WJ_MAX_ADDRESS_LENGTH)
        return wj_fail(error, WJ_BAD_INPUT, "it needs a cc, cc14, note or program, and an address in 'to'");
    WJ_TRY(read_number(item, &wj_control_params[control.kind], &control.number, error));
    WJ_TRY(read_number(item, &wj_control_channel_param, &control.channel, error));
    if (wj_learnt_find(learnt, to, &control))
        return wj_fail(error, WJ_BAD_INPUT, "an earlier one has the same control or address");
    wj_learnt_add(learnt, to, control, json_is_true(json_object_get(item, "toggle")));
    return WJ_OK;
}

wj_status wj_learnt_from_json(wj_learnt *learnt, json_t *list, wj_error *error)
{
    if (!json_is_array(list) || json_array_size(list) > WJ_MAX_LEARNT)
        return wj_fail(error, WJ_BAD_INPUT, "'learnt' must be a list of at most %d controls", WJ_MAX_LEARNT);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (read_item(learnt, json_array_get(list, i), error) != WJ_OK)
            return wj_within(error, "learnt control %zu", i + 1);
    return WJ_OK;
}
