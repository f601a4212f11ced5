// LV2's own presets: those that come with a plugin, and those that other hosts have saved for it.
#include "plugins/lv2/model.h"

#include "base/message.h"

#include <lv2/atom/atom.h>
#include <lv2/presets/presets.h>
#include <lv2/state/state.h>
#include <math.h>
#include <string.h>

static LilvNodes *find_presets(const wj_lv2_model *model)
{
    return lilv_plugin_get_related(model->lilv, wj_lv2_term(LV2_PRESETS__Preset));
}

// Its label, or else its URI.
static wj_phrase name_of(const LilvNode *preset)
{
    lilv_world_load_resource(wj_lv2_world(), preset); // one that cannot be read fails when it is asked for
    LilvNode *label = lilv_world_get(wj_lv2_world(), preset, wj_lv2_term(LILV_NS_RDFS "label"), NULL);
    wj_phrase name;
    snprintf(name.text, sizeof name.text, "%s", lilv_node_as_string(label ? label : preset));
    lilv_node_free(label);
    return name;
}

const char *const *wj_lv2_list_presets(wj_lv2_model *model)
{
    LilvNodes *presets = find_presets(model);
    const char **names = wj_arena_allocate(&model->arena, lilv_nodes_size(presets) + 1, sizeof *names),
               **end = names;
    LILV_FOREACH (nodes, each, presets)
        if (names &&
            !(*end++ = wj_arena_print(&model->arena, "%s", name_of(lilv_nodes_get(presets, each)).text)))
            names = NULL;
    lilv_nodes_free(presets);
    return names;
}

static wj_status refuse_name(const wj_lv2_model *model, const char *name, wj_error *error)
{
    wj_guess guess = {.word = name};
    for (const char *const *known = model->params[WJ_LV2_PRESET].choices; known && *known; known++)
        wj_guess_offer(&guess, *known);
    return wj_fail(error, WJ_BAD_INPUT, "%s has no preset '%s'%s", model->plugin.name, name,
                   wj_say_guess(&guess).text);
}

wj_status wj_lv2_load_preset(const wj_lv2_model *model, const char *name, LilvState **state, wj_error *error)
{
    LilvNodes *presets = find_presets(model);
    const LilvNode *found = NULL, *twin = NULL;
    LILV_FOREACH (nodes, each, presets) {
        const LilvNode *preset = lilv_nodes_get(presets, each);
        if (strcmp(name_of(preset).text, name) == 0 || strcmp(lilv_node_as_string(preset), name) == 0)
            *(found ? &twin : &found) = preset;
    }
    wj_status status = WJ_OK;
    if (!found)
        status = refuse_name(model, name, error);
    else if (twin)
        status = wj_fail(error, WJ_BAD_INPUT, "'%s' names both %s and %s; give the preset's URI", name,
                         lilv_node_as_string(found), lilv_node_as_string(twin));
    else if (!(*state = lilv_state_new_from_world(wj_lv2_world(), &wj_lv2_map, found)))
        status = wj_fail(error, WJ_BAD_INPUT, "cannot read the preset %s", lilv_node_as_string(found));
    lilv_nodes_free(presets);
    return status;
}

static LV2_State_Status declare_paths(LV2_Handle handle, LV2_State_Retrieve_Function retrieve,
                                      LV2_State_Handle state, uint32_t flags,
                                      const LV2_Feature *const *features)
{
    (void)features;
    wj_node *node = handle;
    const LV2_URID path_type = wj_lv2_urid(LV2_ATOM__Path);
    for (LV2_URID key = 1; node->error->status == WJ_OK && wj_lv2_unmap.unmap(wj_lv2_unmap.handle, key);
         key++) {
        size_t size = 0;
        uint32_t type = 0;
        const char *path = retrieve(state, key, &size, &type, &flags);
        if (path && type == path_type && size > 0 && *path && node->host->declare_input(node, path) != WJ_OK)
            (void)wj_within(node->error, "a file of the LV2 preset");
    }
    return LV2_STATE_SUCCESS;
}

static const void *offer_state_interface(const char *uri)
{
    static const LV2_State_Interface interface = {.restore = declare_paths};
    return strcmp(uri, LV2_STATE__interface) == 0 ? &interface : NULL;
}

// lilv shows a state's properties only to a plugin, so a stand-in for one asks for every key that there is.
wj_status wj_lv2_declare_files(wj_node *node, const LilvState *state)
{
    static const LV2_Descriptor stand_in = {.extension_data = offer_state_interface};
    lilv_state_restore(state, &(LilvInstance){&stand_in, node}, NULL, NULL, 0, NULL);
    return node->error->status;
}

static double number_of(const void *value, LV2_URID type)
{
    if (type == wj_lv2_urid(LV2_ATOM__Float))
        return wj_lv2_as_written(*(const float *)value);
    if (type == wj_lv2_urid(LV2_ATOM__Double))
        return *(const double *)value;
    if (type == wj_lv2_urid(LV2_ATOM__Long))
        return (double)*(const int64_t *)value;
    if (type == wj_lv2_urid(LV2_ATOM__Int) || type == wj_lv2_urid(LV2_ATOM__Bool))
        return *(const int32_t *)value;
    return NAN;
}

typedef struct controls {
    const wj_param *fields;
    wj_value *values;
} controls;

// A preset from another version of the plugin may name ports that this one lacks.
static void take_port_value(const char *symbol, void *context, const void *value, uint32_t size,
                            uint32_t type)
{
    (void)size;
    const controls *self = context;
    const double number = number_of(value, type);
    for (size_t i = 0; self->fields[i].name; i++) {
        if (strcmp(self->fields[i].name, symbol) != 0 || self->values[i].given || !isfinite(number))
            continue;
        self->values[i].numbers[0] = self->fields[i].type == WJ_SWITCH ? number > 0 : number;
        self->values[i].given = self->fields[i].flags & WJ_OPTIONAL;
    }
}

wj_status wj_lv2_set_defaults(const wj_value *keys, wj_value *values, wj_error *error)
{
    const wj_lv2_model *model = NULL;
    LilvState *state = NULL;
    if (!keys[WJ_LV2_PRESET].given)
        return WJ_OK;
    WJ_TRY(wj_lv2_find_model(keys[WJ_LV2_URI].text, &model, error));
    WJ_TRY(wj_lv2_load_preset(model, keys[WJ_LV2_PRESET].text, &state, error));
    lilv_state_emit_port_values(
        state, take_port_value,
        &(controls){model->params[WJ_LV2_CONTROLS].fields, values[WJ_LV2_CONTROLS].fields});
    lilv_state_free(state);
    return WJ_OK;
}
