// LV2's own presets: those that come with a plugin, and those that other hosts have saved for it.
#include "plugins/lv2/model.h"

#include "base/message.h"

#include <lv2/presets/presets.h>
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
