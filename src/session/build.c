#include "session/build.h"

#include "base/message.h"
#include "formats/file.h"
#include "preset/ports.h"

#include <string.h>

static wj_status use_run_files(const wj_session_options *options, wj_preset *preset, wj_error *error)
{
    if (options->stats_path)
        WJ_TRY(wj_preset_use_file(preset, options->stats_path, true, "--stats", error));
    return options->state_path ? wj_preset_use_file(preset, options->state_path, true, "--state", error)
                               : WJ_OK;
}

wj_status wj_build_load_preset(const wj_session_options *options, const wj_preset_source *source,
                               bool is_first, wj_preset **preset, wj_error *error)
{
    WJ_TRY(wj_preset_load(source, preset, error));
    (*preset)->first_path = options->preset.path;
    (*preset)->ignores_unwritable = !is_first;
    const wj_status status = use_run_files(options, *preset, error);
    (*preset)->ignores_unwritable = source->is_playing;
    if (status != WJ_OK) {
        wj_preset_free(*preset);
        *preset = NULL;
    }
    return status;
}

static wj_status plan(const wj_build *self, wj_preset *preset, wj_graph **graph, wj_error *error)
{
    preset->first_rates = self->rates;
    preset->kept_values = self->changes;
    WJ_TRY(wj_graph_plan(self->engine, preset, self->format, self->previous, graph, error));
    preset->kept_values = preset->first_rates = preset->tried = NULL;
    return WJ_OK;
}

static bool is_starting_preset(const wj_build *self, const char *path)
{
    const uint64_t stamp = wj_file_stamp(path);
    return strcmp(path, self->first->path) == 0 || (stamp && stamp == wj_file_stamp(self->first->path));
}

// The starting preset as its owner gave it, with nothing from the network or the state file.
static wj_preset_source owners_source(const wj_build *self, const wj_preset_source *source)
{
    wj_preset_source own = self->previous ? *source : self->options->preset;
    own.changes = self->previous ? self->given : NULL;
    return own;
}

static wj_status load_owners_locks(const wj_build *self, const wj_preset_source *source, wj_locks **locks,
                                   wj_error *error)
{
    const wj_preset_source own = owners_source(self, source);
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    WJ_TRY(wj_build_load_preset(self->options, &own, !self->previous, &preset, error));
    WJ_TRY(plan(self, preset, &graph, error));
    const wj_status status = wj_locks_create(graph, locks, error);
    wj_graph_free(graph);
    return status;
}

// Whether this is the starting preset as its file has it now. A prepared scene's text may be out of date.
static bool renews_locks(const wj_build *self, const wj_preset_source *source)
{
    return !self->is_rebuild && is_starting_preset(self, source->path) &&
           (!source->text || source->text_stamp == wj_file_stamp(source->path));
}

// The locks come from the starting preset, at the start and whenever it is read again. Where the graph is
// that preset and nothing else, they are recorded from it, which saves reading its files twice.
static wj_status find_locks(const wj_build *self, const wj_preset_source *source, const wj_graph *graph,
                            wj_locks **locks, wj_error *error)
{
    const bool is_start = is_starting_preset(self, source->path);
    if (self->previous && !renews_locks(self, source)) {
        *locks = wj_locks_share(self->locks);
        return WJ_OK;
    }
    if (!wj_has_locks(is_start ? graph->preset : self->first))
        return WJ_OK;
    const bool is_owners = is_start && (!graph->preset->has_kept_keys || source->changes == self->given);
    return is_owners ? wj_locks_create(graph, locks, error) : load_owners_locks(self, source, locks, error);
}

// When JACK's period changes, a locked node has to be built again even if its owner has edited its file.
static wj_status check_locks(const wj_build *self, const wj_locks *locks, const wj_graph *graph,
                             wj_error *error)
{
    const bool must_play = self->is_automatic && self->is_rebuild;
    wj_error edit = {0};
    WJ_TRY(wj_locks_check_routes(locks, graph, error));
    if (must_play && wj_locks_check_values(locks, graph, &edit) != WJ_OK)
        wj_log("warning: a file of a locked node has been edited, and now takes effect");
    return must_play ? WJ_OK : wj_locks_check_values(locks, graph, error);
}

// A file that was cut short may still be a good preset, without its crossover. So `--watch` changes only the
// values of locked nodes.
static wj_status check_watched(const wj_build *self, const wj_preset_source *source, const wj_graph *graph,
                               wj_error *error)
{
    if (!self->is_automatic || !renews_locks(self, source) ||
        wj_locks_check_routes(self->locks, graph, error) == WJ_OK)
        return WJ_OK;
    return wj_within(error, "this edit needs SIGHUP or /host/reload");
}

// A preset without a `connect` list goes on with the one in force. Under locks, that holds after a restart
// too.
static wj_status inherit_connections(const wj_build *self, wj_preset *preset, const wj_locks *locks,
                                     wj_error *error)
{
    if (self->previous)
        return wj_preset_inherit_connections(preset, self->previous->preset, error);
    if (!locks)
        return WJ_OK;
    wj_preset first = *self->first; // which was never planned
    WJ_TRY(wj_ports_fit(&preset->arena, &first.connect_in, first.inputs, "input", error));
    WJ_TRY(wj_ports_fit(&preset->arena, &first.connect_out, wj_locks_count_outputs(locks), "output", error));
    return wj_preset_inherit_connections(preset, &first, error);
}

static wj_status build_from(wj_build *self, const wj_preset_source *source, wj_error *error)
{
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    wj_locks *locks = NULL;
    WJ_TRY(wj_build_load_preset(self->options, source, !self->previous, &preset, error));
    WJ_TRY(plan(self, preset, &graph, error));
    if (check_watched(self, source, graph, error) == WJ_OK &&
        find_locks(self, source, graph, &locks, error) == WJ_OK)
        self->breaks_locks = check_locks(self, locks, graph, error) == WJ_BAD_INPUT;
    if (error->status == WJ_OK && inherit_connections(self, preset, locks, error) == WJ_OK &&
        wj_osc_find_subscribers(self->osc, preset, &self->subscribers, error) == WJ_OK)
        (void)wj_stage_build(graph, self->previous, self->is_for_cue, self->options->live.pipeline,
                             &self->stage, error);
    else
        wj_graph_free(graph);
    if (error->status == WJ_OK)
        self->stage->locks = locks;
    else
        wj_locks_release(locks);
    return error->status;
}

// The owner may always reload the starting preset, so keys that its new locks forbid are dropped.
static wj_status build_next(wj_build *self, const wj_preset_source *source, wj_error *error)
{
    if (build_from(self, source, error) == WJ_OK || !self->breaks_locks || !renews_locks(self, source))
        return error->status;
    const wj_error with_changes = *error;
    const wj_preset_source own = owners_source(self, source);
    *error = (wj_error){0};
    WJ_TRY(build_from(self, &own, error));
    wj_log("warning: loading %s without the fixed keys that were set since: %s", source->path,
           with_changes.message);
    return WJ_OK;
}

// A rig must come up even if what its state names no longer works. The scene is given up last, since it may
// be much quieter than the starting preset.
static wj_status build_first(wj_build *self, wj_preset_source source, wj_error *error)
{
    const wj_preset_source *given = &self->options->preset;
    const bool has_scene = strcmp(source.path, given->path) != 0;
    WJ_TRY(wj_engine_prepare_for_sound(self->engine, error));
    source.settings = given->settings;
    source.setting_count = given->setting_count;
    source.skips_missing_nodes = has_scene;
    source.skips_lost_files = true;
    if (build_from(self, &source, error) == WJ_OK || (!has_scene && json_object_size(self->changes) == 0))
        return error->status;

    const wj_error with_state = *error;
    source.changes = NULL;
    const bool keeps_scene = has_scene && json_object_size(self->changes) > 0 &&
                             build_from(self, &source, &(wj_error){0}) == WJ_OK;
    *error = (wj_error){0};
    if (!keeps_scene)
        WJ_TRY(build_from(self, given, error));
    wj_log("warning: starting %s without the %s of the state file: %s",
           keeps_scene ? source.path : given->path,
           has_scene && !keeps_scene ? "scene and fixed keys" : "fixed keys", with_state.message);
    return WJ_OK;
}

wj_status wj_build_run(void *build, wj_error *error)
{
    wj_build *self = build;
    const wj_preset *before = self->previous ? self->previous->preset : self->first;
    json_t *limits = is_starting_preset(self, self->path) ? NULL : before->lasting_limits;
    const wj_preset_source source = {.path = self->path,
                                     .text = self->known.text,
                                     .text_stamp = self->known.stamp,
                                     .is_playing = self->previous && self->known.text,
                                     .catalogue = self->options->preset.catalogue,
                                     .changes = self->changes,
                                     .lasting_limits = limits,
                                     .tried = self->tried,
                                     .settings = self->settings,
                                     .setting_count = self->setting_count};
    WJ_TRY(wj_engine_attach_loader(self->engine, error));
    self->engine->loads_while_playing = self->previous;
    self->engine->load_must_play = !self->previous || (self->is_rebuild && self->setting_count == 0);
    const wj_status status =
        self->previous ? build_next(self, &source, error) : build_first(self, source, error);
    wj_end_spare_child();
    return status;
}

void wj_build_clear(wj_build *build)
{
    json_decref(build->changes);
    json_decref(build->rates);
    json_decref(build->tried);
    wj_arena_free(&build->arena);
}
