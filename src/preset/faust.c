#include "preset/faust.h"

#include "base/message.h"
#include "faust/compile.h"
#include "faust/mistake.h"
#include "faust/program.h"
#include "preset/params.h"
#include "preset/reader.h"

#include <stdlib.h>

typedef struct wj_faust_hold {
    struct wj_faust_hold *next;
    wj_faust_program *program;
} wj_faust_hold;

static wj_status admit(void *preset, const char *outer, const char *path, wj_error *error)
{
    WJ_TRY(wj_preset_admit_inner_file(preset, outer, path, error));
    return wj_preset_use_file(preset, path, false, "an import of a Faust program", error);
}

// Only a block that is written with `|` keeps the preset's lines. They start below that sign.
static wj_status find_main_file(wj_reader *reader, const yaml_node_t *key, const wj_param *param,
                                wj_faust_file *file)
{
    wj_value value = {0};
    WJ_TRY(wj_read_value(reader, key, param, wj_param_range(param), &value));
    const bool is_block = key->data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
    if (param->type == WJ_TEXT) {
        *file =
            (wj_faust_file){reader->name, NULL, key->start_mark.line + 1 + is_block, !is_block, value.text};
        return WJ_OK;
    }
    *file = (wj_faust_file){value.text};
    if (wj_preset_use_file(reader->preset, value.text, false, value.origin, reader->error) != WJ_OK)
        return wj_reader_blame(reader, key);
    return WJ_OK;
}

static wj_status find_program(wj_faust_source *source, wj_faust_file main, const wj_plugin *family,
                              bool has_voices, wj_faust_program **program, wj_error *error)
{
    wj_blob c = {0};
    WJ_TRY(wj_faust_source_read(source, main, error));
    if (has_voices)
        WJ_TRY(wj_faust_refuse_effect(source, error));
    WJ_TRY(wj_faust_compile_source(source, &c, error));
    const wj_status status = wj_faust_program_from_c(family, c.data, has_voices, program, error);
    free(c.data);
    return status;
}

wj_status wj_read_faust(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    const wj_stand_in *stand_in = wj_stand_in_of(spec->plugin);
    const wj_plugin *family = stand_in ? stand_in->built_in : spec->plugin;
    const wj_param *params = family->params;
    const yaml_node_t *code = wj_yaml_find(reader, body, params[WJ_FAUST_CODE].name),
                      *file = wj_yaml_find(reader, body, params[WJ_FAUST_FILE].name),
                      *key = code ? code : file;
    if (!key || (code && file))
        return wj_reader_fail(reader, body, "%s needs either 'code' or 'file'", spec->name);
    wj_faust_hold *hold = wj_arena_allocate(&reader->preset->arena, 1, sizeof *hold);
    if (!hold)
        return wj_out_of_memory(reader->error);
    wj_faust_file main;
    WJ_TRY(find_main_file(reader, key, &params[code ? WJ_FAUST_CODE : WJ_FAUST_FILE], &main));

    wj_faust_source source = {admit, reader->preset};
    const bool has_voices = wj_yaml_find(reader, body, params[WJ_FAUST_VOICES].name);
    const wj_status status = find_program(&source, main, family, has_voices, &hold->program, reader->error);
    wj_arena_free(&source.arena);
    if (status != WJ_OK)
        return source.has_place ? status : wj_reader_blame(reader, key);
    if (has_voices && !hold->program->has_pitch)
        wj_log("warning: %s has no control with the label freq or key, so every note has the same pitch",
               spec->name);
    hold->next = reader->preset->faust_holds;
    reader->preset->faust_holds = hold;
    spec->plugin = stand_in ? &hold->program->stand_in.plugin : &hold->program->plugin;
    return WJ_OK;
}

wj_status wj_preset_place_faust(wj_preset *preset, bool has_device, wj_error *error)
{
    for (wj_node_spec *spec = preset->nodes; spec < preset->nodes + preset->node_count; spec++) {
        const wj_faust_program *program = wj_faust_program_of(spec->plugin);
        wj_blob library = {0};
        if (program && has_device && !spec->stays_on_cpu)
            spec->plugin = &program->plugin;
        if (program && wj_stand_in_of(spec->plugin) &&
            wj_faust_compile_for_cpu(program->code.text, &library, error) != WJ_OK)
            return wj_within(error, "%s: %s", spec->origin, spec->name);
        free(library.data);
    }
    return WJ_OK;
}

static bool has_moved(const wj_value *value, const wj_value *written)
{
    for (size_t i = 0; i < value->count; i++)
        if (value->numbers[i] != written->numbers[i < written->count ? i : 0])
            return true;
    return false;
}

static void warn_of_node(const wj_node_spec *old, const wj_node_spec *spec)
{
    const wj_value *value = old->values[WJ_FAUST_CONTROLS].fields,
                   *written = old->written[WJ_FAUST_CONTROLS].fields;
    for (const wj_param *field = old->params[WJ_FAUST_CONTROLS].fields; field->name;
         field++, value++, written++) {
        const wj_param *same = spec->params[WJ_FAUST_CONTROLS].fields;
        while (same->name && strcmp(same->name, field->name) != 0)
            same++;
        if (!same->name && field->flags & WJ_LIVE && has_moved(value, written))
            wj_log("warning: %s/controls/%s was at %s%s, and the new code has no such control; one with a "
                   "new label starts at its default",
                   old->name, field->name, wj_say_number(value->numbers[0]).text,
                   wj_numbers_agree(value->numbers, value->count) ? "" : " and other values");
    }
}

void wj_warn_of_lost_controls(const wj_preset *old_preset, const wj_preset *preset)
{
    for (const wj_node_spec *old = old_preset->nodes; old < old_preset->nodes + old_preset->node_count; old++)
        for (const wj_node_spec *spec = preset->nodes;
             wj_is_faust(old->plugin) && spec < preset->nodes + preset->node_count; spec++)
            if (wj_is_faust(spec->plugin) && strcmp(spec->name, old->name) == 0)
                warn_of_node(old, spec);
}

void wj_preset_release_faust(wj_preset *preset)
{
    for (const wj_faust_hold *hold = preset->faust_holds; hold; hold = hold->next)
        wj_faust_program_release(hold->program);
}
