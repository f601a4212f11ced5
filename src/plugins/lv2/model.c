#include "plugins/lv2/model.h"

#include "base/message.h"
#include "formats/text.h"
#include "plugins/builtin.h"

#include <stdlib.h>
#include <string.h>

static wj_lv2_model *models;

const char *wj_lv2_keep_label(wj_lv2_model *model, const LilvNode *label)
{
    char *copy = wj_arena_print(&model->arena, "%s", label ? lilv_node_as_string(label) : "");
    if (!copy)
        return NULL;
    wj_fold_to_ascii(copy);
    return wj_trim(copy, " ", " ");
}

static const char *make_example(wj_lv2_model *model)
{
    const char *taps = "";
    for (uint32_t i = 0; taps && i < model->inputs; i++)
        taps = wj_arena_print(&model->arena, "%s%sin.%u%s", taps, i ? ", " : ", from: [", i % 2 + 1,
                              i + 1 == model->inputs ? "]" : "");
    return taps ? wj_arena_print(&model->arena, "effect: {plugin: lv2, uri: \"%s\"%s}", model->plugin.name,
                                 taps)
                : NULL;
}

static wj_status describe(wj_lv2_model *model, wj_error *error)
{
    wj_plugin *plugin = &model->plugin;
    *plugin = wj_lv2_plugin;
    plugin->name = lilv_node_as_uri(lilv_plugin_get_uri(model->lilv));
    plugin->params = memcpy(model->params, wj_lv2_plugin.params, sizeof model->params);
    plugin->find_member = NULL;
    if (!lilv_plugin_verify(model->lilv))
        return wj_fail(error, WJ_BAD_INPUT, "its description is incomplete or cannot be read");
    WJ_TRY(wj_lv2_read_ports(model, error));
    WJ_TRY(wj_lv2_read_file_parameters(model, error));
    const bool has_audio = model->inputs + model->outputs > 0;
    if (!has_audio && !model->midi_in && !model->midi_out)
        return wj_fail(error, WJ_BAD_INPUT, "it has no audio ports and no MIDI ports");
    plugin->input = model->inputs > 0 ? WJ_PORT_SIGNAL : WJ_PORT_NONE;
    plugin->flags = !has_audio ? WJ_MIDI_ONLY : model->outputs == 0 ? WJ_OBSERVES : 0;

    LilvNode *title = lilv_plugin_get_name(model->lilv);
    plugin->summary = wj_arena_print(
        &model->arena, "%s, with %s%s and %s%s", title ? lilv_node_as_string(title) : "LV2",
        wj_say_count(model->inputs, "input").text, model->side_chains ? ", side chain included," : "",
        wj_say_count(model->outputs, "output").text,
        model->midi_in && model->midi_out ? "; it takes and makes MIDI"
        : model->midi_in                  ? "; it takes MIDI"
        : model->midi_out                 ? "; it makes MIDI"
                                          : "");
    lilv_node_free(title);
    plugin->example = make_example(model);
    const char *const *presets = wj_lv2_list_presets(model);
    if (!plugin->summary || !plugin->example || !presets)
        return wj_out_of_memory(error);
    model->params[WJ_LV2_PRESET].choices = presets[0] ? presets : NULL;
    return WJ_OK;
}

wj_status wj_lv2_find_model(const char *uri, const wj_lv2_model **model, wj_error *error)
{
    for (*model = models; *model; *model = (*model)->next)
        if (strcmp((*model)->plugin.name, uri) == 0)
            return WJ_OK;
    const LilvPlugin *lilv = NULL;
    WJ_TRY(wj_lv2_find_plugin(uri, &lilv, error));
    wj_lv2_model *made = calloc(1, sizeof *made);
    if (!made)
        return wj_out_of_memory(error);
    *made = (wj_lv2_model){.next = models, .lilv = lilv};
    if (describe(made, error) != WJ_OK) {
        wj_arena_free(&made->arena);
        free(made);
        return wj_within(error, "cannot use %s", uri);
    }
    *model = models = made;
    return WJ_OK;
}
