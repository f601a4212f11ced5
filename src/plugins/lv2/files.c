// File parameters, such as a response or a model, and the wait until a plugin has loaded its files.
#include "plugins/lv2/rack.h"

#include "base/message.h"
#include "formats/file.h"
#include "formats/sound.h"

#include <lv2/patch/patch.h>
#include <stdlib.h>

enum { QUIET_RUNS = 8, MOST_RUNS = 1000, LISTENING_S = 2 };

// The end of its URI, with a number if an earlier parameter has that name.
static const char *make_name(wj_lv2_model *model, const wj_param *fields, const char *uri)
{
    const char *end = uri + strlen(uri);
    while (end > uri && !strchr("/#:= ", end[-1]))
        end--;
    bool is_free = *end;
    for (const wj_param *field = fields; field->name; field++)
        is_free &= strcmp(field->name, end) != 0;
    return is_free ? end : wj_arena_print(&model->arena, "%s_%u", end, model->file_count + 1);
}

// LSP's plugins of 1.2.5 describe their parameters with URIs that their code does not know.
static const char *uri_in_code(wj_lv2_model *model, const char *uri)
{
    static const char wrong[] = "http://lsp-plug.in//ports#";
    return strncmp(uri, wrong, strlen(wrong)) == 0
               ? wj_arena_print(&model->arena, "%s/ports#%s", model->plugin.name, uri + strlen(wrong))
               : uri;
}

static wj_status add_parameter(wj_lv2_model *model, wj_param *fields, const LilvNode *parameter,
                               wj_error *error)
{
    LilvNode *label = lilv_world_get(wj_lv2_world(), parameter, wj_lv2_term(LILV_NS_RDFS "label"), NULL);
    const char **labels = wj_arena_allocate(&model->arena, 4, sizeof *labels);
    const char *uri = wj_arena_print(&model->arena, "%s", lilv_node_as_uri(parameter));
    const char *title = label ? wj_lv2_keep_label(model, label) : uri;
    lilv_node_free(label);
    const char *known = uri ? uri_in_code(model, uri) : NULL;
    if (!labels || !known || !title)
        return wj_out_of_memory(error);
    labels[0] = title;
    labels[1] = uri;
    labels[2] = known;
    const wj_param field = {make_name(model, fields, uri), WJ_FILE_IN, WJ_PRESET_ONLY,
                            .help = wj_arena_print(&model->arena, "%s; %s", title, uri), .labels = labels};
    model->files[model->file_count] = wj_lv2_urid(known);
    fields[model->file_count++] = field;
    return field.name && field.help ? WJ_OK : wj_out_of_memory(error);
}

static int compare_uris(const void *a, const void *b)
{
    return strverscmp(lilv_node_as_uri(*(const LilvNode *const *)a),
                      lilv_node_as_uri(*(const LilvNode *const *)b));
}

wj_status wj_lv2_read_file_parameters(wj_lv2_model *model, wj_error *error)
{
    LilvNodes *writable = lilv_plugin_get_value(model->lilv, wj_lv2_term(LV2_PATCH__writable));
    const size_t room = lilv_nodes_size(writable) + 1;
    const LilvNode **found = wj_arena_allocate(&model->arena, room, sizeof(const LilvNode *));
    wj_param *fields = wj_arena_allocate(&model->arena, room, sizeof *fields);
    model->files = wj_arena_allocate(&model->arena, room, sizeof *model->files);
    model->params[WJ_LV2_FILES].fields = fields;
    wj_status status = found && fields && model->files ? WJ_OK : wj_out_of_memory(error);
    size_t count = 0;
    LILV_FOREACH (nodes, each, writable) {
        const LilvNode *parameter = lilv_nodes_get(writable, each);
        if (status == WJ_OK && model->patch_in && lilv_node_is_uri(parameter) &&
            lilv_world_ask(wj_lv2_world(), parameter, wj_lv2_term(LILV_NS_RDFS "range"),
                           wj_lv2_term(LV2_ATOM__Path)))
            found[count++] = parameter;
    }
    if (count > 0) // lilv's order differs from one process to the next
        qsort(found, count, sizeof(const LilvNode *), compare_uris);
    for (size_t i = 0; status == WJ_OK && i < count; i++)
        status = add_parameter(model, fields, found[i], error);
    lilv_nodes_free(writable);
    return status;
}

static bool names_sound(const char *path)
{
    static const char *const extensions[] = {".wav", ".w64", ".flac", ".aif", ".aiff", ".caf", ".ogg"};
    bool found = false;
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++)
        found |= wj_has_extension(path, extensions[i]);
    return found;
}

// Many plugins say nothing when a sound cannot be read.
static wj_status check_sound(const char *path, wj_error *error)
{
    wj_sound_reader reader = {0};
    const wj_status status = names_sound(path) ? wj_sound_open(&reader, path, error) : WJ_OK;
    wj_sound_close(&reader);
    return status;
}

// Runs a unit on silence until it has left its worker alone for a while, since a load can take several rounds
// of work. Unless `report` is NULL, it gets the plugin's last word on a parameter.
static void settle(wj_node *node, wj_lv2_unit *unit, wj_lv2_report *report)
{
    const wj_lv2_rack *rack = node->setup;
    for (int run = 0, quiet = 0; quiet < QUIET_RUNS && run < MOST_RUNS; run++) {
        const bool has_worked =
            wj_lv2_unit_run_alone(unit, rack->first_controls, rack->run_frames, node->offline);
        quiet = has_worked ? 0 : quiet + 1;
        if (report)
            wj_lv2_read_report(unit, &rack->words, report);
    }
}

// LSP's plugins report a file that they cannot read only on a port, as a number above its default.
static bool shows_failure(const wj_lv2_unit *unit)
{
    const wj_lv2_model *model = unit->model;
    for (uint32_t i = 0; i < model->port_count; i++) {
        const wj_lv2_port *port = &model->ports[i];
        if (port->is_load_status && unit->controls[i] > port->initial)
            return true;
    }
    return false;
}

static wj_status load_file(wj_node *node, wj_lv2_unit *unit, const wj_lv2_state *state, uint32_t file)
{
    const wj_value *value = &state->files[file];
    const wj_lv2_rack *rack = node->setup;
    const wj_lv2_model *model = rack->model;
    char path[PATH_MAX];
    WJ_TRY(wj_lv2_absolute_path(value->text, path, node->error));
    WJ_TRY(check_sound(value->text, node->error));
    unit->has_work_failed = false;
    wj_lv2_send_path(unit, &rack->words, model->files[file], path);
    settle(node, unit, NULL);
    // Some plugins, such as x42's IR convolvers, fail on that message but take the same file from a state.
    if (unit->has_work_failed) {
        bool is_taken = false;
        WJ_TRY(wj_lv2_state_offer_files(state, model, node, unit->instance, unit->features.list, file,
                                        &is_taken));
        unit->has_work_failed = !is_taken;
        settle(node, unit, NULL);
    }
    const bool has_failed = unit->has_work_failed || shows_failure(unit);
    wj_lv2_report report = {model->files[file]};
    wj_lv2_send_path(unit, &rack->words, report.parameter, NULL);
    settle(node, unit, &report);
    if (has_failed || (report.has_come && wj_file_stamp(report.path) != wj_file_stamp(path)))
        return wj_fail(node->error, WJ_BAD_INPUT, "%s cannot take %s as its %s", model->plugin.name,
                       value->text, model->params[WJ_LV2_FILES].fields[file].labels[0]);
    return WJ_OK;
}

static bool has_files(const wj_lv2_model *model, const wj_lv2_state *state)
{
    bool found = state->names_files;
    for (uint32_t i = 0; state->files && i < model->file_count; i++)
        found |= state->files[i].given;
    return found;
}

wj_status wj_lv2_open_loaded(wj_node *node, wj_lv2_unit *unit, wj_lv2_state *state)
{
    const wj_lv2_rack *rack = node->setup;
    const wj_lv2_model *model = rack->model;
    WJ_TRY(wj_lv2_unit_open(unit, model, node, rack->first_controls, state));
    if (!has_files(model, state))
        return WJ_OK;
    settle(node, unit, NULL);
    if (state->names_files && (unit->has_work_failed || shows_failure(unit)))
        return wj_refuse(node, state->key, "%s cannot take a file that %s names", model->plugin.name,
                         state->key->text);
    for (uint32_t i = 0; state->files && i < model->file_count; i++)
        if (state->files[i].given)
            WJ_TRY(wj_blame(node, &state->files[i], load_file(node, unit, state, i)));
    return WJ_OK;
}

static bool answers_clicks(wj_node *node, wj_lv2_unit *unit)
{
    const wj_lv2_rack *rack = node->setup;
    const wj_lv2_model *model = rack->model;
    for (uint32_t frame = 0; frame < LISTENING_S * node->rate_hz; frame += rack->run_frames) {
        for (uint32_t i = 0; i < model->port_count; i++)
            if (model->ports[i].kind == WJ_LV2_AUDIO && model->ports[i].is_input)
                *(float *)unit->buffers[i] = 1;
        wj_lv2_unit_run_alone(unit, rack->first_controls, rack->run_frames, node->offline);
        for (uint32_t i = 0; i < model->port_count; i++) {
            const bool is_output = model->ports[i].kind == WJ_LV2_AUDIO && !model->ports[i].is_input;
            for (uint32_t at = 0; is_output && at < rack->run_frames; at++)
                if (((const float *)unit->buffers[i])[at] != 0)
                    return true;
        }
    }
    return false;
}

// A spare instance does it, since the clicks would ring on in one that plays.
wj_status wj_lv2_warn_if_silent(wj_node *node, wj_lv2_state *state)
{
    const wj_lv2_model *model = ((const wj_lv2_rack *)node->setup)->model;
    if (!has_files(model, state) || model->inputs == 0 || model->outputs == 0 || model->midi_in)
        return WJ_OK;
    wj_lv2_unit spare = {0};
    const wj_status status = wj_lv2_open_loaded(node, &spare, state);
    if (status == WJ_OK && !answers_clicks(node, &spare))
        node->host->warn(node,
                         "it gives only silence; the plugin may not have taken its file, or a period of %u",
                         node->period);
    wj_lv2_unit_close(&spare);
    for (uint32_t i = 0; status == WJ_OK && i < model->port_count; i++)
        if (spare.buffers[i])
            node->host->release(node, spare.buffers[i]);
    return status;
}
