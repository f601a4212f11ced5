#include "cli/commands.h"

#include "base/message.h"
#include "formats/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { JSON_STYLE = JSON_INDENT(2) | JSON_REAL_PRECISION(12) };

static wj_status use_files(const wj_options *options, wj_preset *preset, wj_error *error)
{
    if (options->input)
        WJ_TRY(wj_preset_use_file(preset, options->input, false, "-i", error));
    if (options->midi)
        WJ_TRY(wj_preset_use_file(preset, options->midi, false, "--midi", error));
    if (options->events)
        WJ_TRY(wj_preset_use_file(preset, options->events, false, "--events", error));
    if (options->output)
        WJ_TRY(wj_preset_use_file(preset, options->output, true, "-o", error));
    return options->stats ? wj_preset_use_file(preset, options->stats, true, "--stats", error) : WJ_OK;
}

wj_status wj_find_preset(const wj_options *options, wj_preset_source *source, wj_error *error)
{
    static char named[PATH_MAX];
    const char *path = options->operand;
    const bool is_missing = access(path, F_OK) != 0;
    if ((is_missing || wj_is_folder(path)) && wj_find_named_preset(path, named))
        path = named;
    else if (is_missing && !strpbrk(path, "./"))
        return wj_fail(error, WJ_BAD_INPUT,
                       "there is no file '%s', and 'warpjack presets' lists no such name%s", path,
                       wj_say_near_preset(path).text);
    *source = (wj_preset_source){
        .path = path, .settings = options->settings, .setting_count = options->setting_count};
    return wj_open_catalogue(&source->catalogue, error);
}

wj_status wj_load_preset(const wj_options *options, wj_preset **preset, wj_error *error)
{
    wj_preset_source source;
    WJ_TRY(wj_find_preset(options, &source, error));
    return wj_load_found_preset(options, &source, preset, error);
}

wj_status wj_load_found_preset(const wj_options *options, const wj_preset_source *source, wj_preset **preset,
                               wj_error *error)
{
    WJ_TRY(wj_preset_load(source, preset, error));
    const wj_status status = use_files(options, *preset, error);
    if (status != WJ_OK) {
        wj_preset_free(*preset);
        *preset = NULL;
    }
    return status;
}

wj_format wj_offline_format(const wj_options *options, double input_rate_hz)
{
    return (wj_format){.rate_hz = input_rate_hz > 0      ? input_rate_hz
                                  : options->rate_hz > 0 ? options->rate_hz
                                                         : 48000,
                       .period = options->period > 0 ? (uint32_t)options->period : 1024,
                       .offline = true};
}

wj_status wj_open_here(wj_engine *engine, wj_error *error)
{
    if (!engine->is_open)
        WJ_TRY(wj_engine_open(engine, error));
    return wj_engine_attach_loader(engine, error);
}

wj_status wj_build_here(wj_engine *engine, wj_preset *preset, wj_format format, wj_graph **graph,
                        wj_error *error)
{
    WJ_TRY(wj_graph_plan(engine, preset, format, NULL, graph, error));
    WJ_TRY(wj_open_here(engine, error));
    return wj_graph_build(*graph, NULL, error);
}

wj_status wj_save_json(const char *path, json_t *object, wj_error *error)
{
    char *text = json_dumps(object, JSON_STYLE);
    const wj_status status = text ? wj_output_save_text(path, text, error) : wj_out_of_memory(error);
    free(text);
    json_decref(object);
    return status;
}

wj_status wj_print_json(json_t *object, wj_error *error)
{
    char *text = json_dumps(object, JSON_STYLE);
    json_decref(object);
    if (!text)
        return wj_out_of_memory(error);
    puts(text);
    free(text);
    return WJ_OK;
}
