// `import`: converts a peer's configuration, makes sure that the preset plays, and saves it.
#include "cli/commands.h"

#include "cli/response/headroom.h"
#include "formats/file.h"
#include "preset/import/import.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static wj_status refuse_if_there(const char *path, wj_error *error)
{
    if (lstat(path, &(struct stat){0}) == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s is there already, and import replaces no file", path);
    return WJ_OK;
}

static wj_status save_as_new(const char *path, const char *text, wj_error *error)
{
    wj_output output;
    WJ_TRY(refuse_if_there(path, error));
    WJ_TRY(wj_output_open(&output, path, error));
    wj_status status = wj_output_append(&output, text, strlen(text), error);
    if (status == WJ_OK)
        status = wj_output_reveal_as_new(&output, path, error);
    wj_output_discard(&output);
    return status;
}

// Builds the graph as `check` does, but with the volume all the way up.
static wj_status try_preset(const wj_options *options, const wj_import *import, wj_error *error)
{
    char loudest[64];
    snprintf(loudest, sizeof loudest, "volume/gain_db=%.10g", import->highest_volume_db);
    wj_preset_source source = {.path = options->output ? options->output : "preset",
                               .text = import->text,
                               .settings = (const char *[]){loudest},
                               .setting_count = 1};
    wj_peak_gains peaks = {0};
    wj_options on_cpu = *options;
    on_cpu.backend = WJ_BACKEND_CPU;
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    wj_engine engine;
    WJ_TRY(wj_open_catalogue(&source.catalogue, error));
    WJ_TRY(wj_choose_engine(&on_cpu, &engine, error));
    engine.only_checks = true;
    wj_status status = wj_preset_load(&source, &preset, error);
    if (status == WJ_OK)
        status =
            wj_graph_plan(&engine, preset, wj_offline_format(options, import->rate_hz), NULL, &graph, error);
    if (status == WJ_OK)
        status = wj_build_with_peak_gains(graph, &peaks, error);
    if (status == WJ_OK && peaks.outputs)
        wj_warn_of_clipping(peaks.outputs, graph->output.channels, "with the volume all the way up, ",
                            "lower the top of the volume's limits");
    free(peaks.outputs);
    wj_graph_free(graph);
    wj_engine_close(&engine);
    return status == WJ_OK ? WJ_OK : wj_import_blame(import, source.path, error);
}

// Saves these side files and then the preset, or in the end nothing.
static wj_status save(const wj_options *options, wj_import *import, wj_error *error)
{
    char folder[PATH_MAX], path[2 * PATH_MAX];
    wj_path_split(options->output, folder);
    const wj_side_file *unsaved = import->side_files;
    for (; unsaved; unsaved = unsaved->next) {
        snprintf(path, sizeof path, "%s/%s", folder, unsaved->name);
        if (save_as_new(path, unsaved->text, error) != WJ_OK)
            break;
    }
    if (!unsaved && try_preset(options, import, error) == WJ_OK &&
        save_as_new(options->output, import->text, error) == WJ_OK)
        return WJ_OK;
    for (const wj_side_file *side = import->side_files; side && side != unsaved; side = side->next) {
        snprintf(path, sizeof path, "%s/%s", folder, side->name);
        unlink(path);
    }
    return error->status;
}

static wj_status convert(const wj_options *options, wj_import *import, wj_error *error)
{
    if (options->output) {
        WJ_TRY(refuse_if_there(options->output, error));
        WJ_TRY(wj_output_resolve(options->output, (char[PATH_MAX]){0}, error));
    }
    WJ_TRY(wj_import_convert(import, error));
    WJ_TRY(options->output ? save(options, import, error) : try_preset(options, import, error));
    for (const char *note = import->notes; *note; note = strchr(note, '\n') + 1)
        wj_log("note: %.*s", (int)strcspn(note, "\n"), note);
    if (!options->output) {
        fputs(import->text, stdout);
        return WJ_OK;
    }
    for (const wj_side_file *side = import->side_files; side; side = side->next)
        wj_log("wrote %s beside the preset", side->name);
    wj_log("wrote %s. It connects no ports until you take the # off its 'connect'", options->output);
    return WJ_OK;
}

wj_status wj_command_import(const wj_options *options, wj_error *error)
{
    wj_import import = {options->operand, options->output, .volume_db = options->volume_db};
    const char *home = getenv("HOME");
    if (home && !(import.brutefir_defaults = wj_arena_print(&import.arena, "%s/.brutefir_defaults", home)))
        return wj_out_of_memory(error);
    const wj_status status = convert(options, &import, error);
    wj_import_free(&import);
    return status;
}
