#include "session/director.h"

#include "base/clock.h"
#include "base/message.h"
#include "formats/file.h"
#include "preset/changes.h"

#include <string.h>

enum { LONG_QUEUE = 4 };
static const double retry_format_s = 2;

// Faders on fixed keys outrun the loader, and only the last value of each matters. The first request may be
// in hand, and a value from before a load was meant for another preset.
static void drop_earlier_value(wj_director *self, const wj_request *request)
{
    wj_request *end = self->requests + self->request_count;
    for (wj_request *each = end - 1; each > self->requests && each->kind == WJ_REQUEST_CHANGE; each--) {
        if (strcmp(each->key, request->key) == 0) {
            wj_osc_supersede(self->osc, each);
            memmove(each, each + 1, (size_t)(end - each - 1) * sizeof *each);
            self->request_count--;
            return;
        }
    }
}

wj_status wj_director_request(wj_director *director, const wj_request *request, wj_error *error)
{
    if (director->request_count >= LONG_QUEUE && request->kind == WJ_REQUEST_CHANGE)
        drop_earlier_value(director, request);
    if (director->request_count == WJ_MAX_REQUESTS)
        return wj_fail(error, WJ_FAILED, "%d loads are waiting already", WJ_MAX_REQUESTS);
    director->requests[director->request_count++] = *request;
    return WJ_OK;
}

static void answer(wj_director *self, const wj_error *result)
{
    wj_osc_answer(self->osc, self->requests, result);
    memmove(self->requests, self->requests + 1, --self->request_count * sizeof *self->requests);
    self->is_serving = false;
}

static const wj_known_text from_file;

static wj_known_text text_of(const wj_preset *preset)
{
    return (wj_known_text){preset->text, wj_preset_file_stamp(preset, preset->path)};
}

static void forget_scene(wj_director *self)
{
    wj_arena_free(&self->scene.arena);
    self->scene = (wj_scene){0};
}

static void keep_scene(wj_director *self, const wj_preset *preset)
{
    wj_scene *scene = &self->scene;
    scene->known = (wj_known_text){wj_arena_print(&scene->arena, "%s", preset->text), text_of(preset).stamp};
    scene->path = wj_arena_print(&scene->arena, "%s", preset->path);
}

static wj_status start_build(wj_director *self, wj_purpose purpose, const char *path, wj_known_text known,
                             const char *setting, wj_error *error)
{
    const wj_graph *graph = wj_director_graph(self);
    if (graph)
        WJ_TRY(wj_changes_note(self->state->changes, graph->preset, error));
    wj_build *build = &self->build;
    *build = (wj_build){.options = self->options,
                        .engine = self->live->engine,
                        .osc = self->osc,
                        .first = self->first,
                        .given = self->state->given,
                        .known = known,
                        .changes = json_deep_copy(self->state->changes),
                        .rates = json_deep_copy(self->state->rates),
                        .format = self->server->format,
                        .previous = graph,
                        .locks = graph ? self->wings.current->locks : NULL};
    if (!build->changes || !build->rates) {
        wj_build_clear(build);
        return wj_out_of_memory(error);
    }
    snprintf(build->path, sizeof build->path, "%s", path);
    snprintf(build->setting, sizeof build->setting, "%s", setting);
    self->purpose = purpose;
    wj_job_start(&self->loader, wj_build_run, build);
    return WJ_OK;
}

static wj_status find_preset(const wj_director *self, const char *name, char path[PATH_MAX], wj_error *error)
{
    const char *root = self->state->root;
    char full_name[PATH_MAX + 8];
    snprintf(full_name, sizeof full_name, "%s.yaml", name);
    if (wj_file_find_within(root, root, full_name, path, &(wj_error){0}) == WJ_OK)
        return WJ_OK;
    // Messages quote what they find, so the network may not have just any file read as a preset.
    if (!wj_has_extension(name, ".yaml") && !wj_has_extension(name, ".yml"))
        name = full_name;
    return wj_file_find_within(root, root, name, path, error);
}

static wj_status start_change(wj_director *self, const wj_request *request, wj_error *error)
{
    const wj_preset *preset = wj_director_graph(self)->preset;
    char folder[PATH_MAX], file[PATH_MAX], setting[sizeof self->build.setting];
    wj_path_split(preset->path, folder);
    if (request->text_is_file)
        WJ_TRY(wj_file_find_within(self->state->root, folder, request->text, file, error));
    snprintf(setting, sizeof setting, "%s=%s", request->key, request->text_is_file ? file : request->text);
    return start_build(self, WJ_FOR_REQUEST, preset->path, text_of(preset), setting, error);
}

static void drop_prepared(wj_director *self)
{
    if (self->prepared.stage)
        self->wings.unwanted = self->prepared.stage;
    self->prepared.stage = NULL;
}

static wj_status start_request(wj_director *self, const wj_request *request, wj_error *error)
{
    char path[PATH_MAX];
    switch (request->kind) {
    case WJ_REQUEST_GO:
        if (!self->prepared.stage)
            return wj_fail(error, WJ_BAD_INPUT, "no scene is prepared; send /host/prepare NAME first");
        self->next = self->prepared;
        self->next.stage->rings_out = true;
        if (request->fade_ms > 0)
            self->next.stage->fade_ms = request->fade_ms;
        self->prepared.stage = NULL;
        forget_scene(self);
        return WJ_OK;
    case WJ_REQUEST_RELOAD:
        return start_build(self, WJ_FOR_REQUEST, wj_director_graph(self)->preset->path, from_file, "", error);
    case WJ_REQUEST_CHANGE:
        return start_change(self, request, error);
    default:
        // A cue after a failed prepare must not start the scene from before it.
        if (request->kind == WJ_REQUEST_PREPARE) {
            drop_prepared(self);
            forget_scene(self);
        }
        WJ_TRY(find_preset(self, request->text, path, error));
        return start_build(self, WJ_FOR_REQUEST, path, from_file, "", error);
    }
}

// The old graph plays on, unless there is none.
static wj_status give_up(wj_director *self, wj_purpose purpose, const wj_error *cause, wj_error *error)
{
    if (!self->wings.current)
        return (*error = *cause).status;
    if (purpose == WJ_FOR_REQUEST) {
        answer(self, cause);
    } else if (purpose == WJ_FOR_NODE) {
        wj_log("warning: cannot build a node again that asked for it: %s", cause->message);
    } else if (purpose == WJ_FOR_SCENE) {
        wj_log("warning: the scene is no longer prepared: %s", cause->message);
        forget_scene(self);
    } else {
        if (!wj_formats_match(self->failed_format, self->server->format))
            wj_log("warning: cannot follow JACK's new rate or period, and will keep trying: %s",
                   cause->message);
        self->failed_format = self->server->format;
        self->failed_ns = wj_now_ns();
    }
    return WJ_OK;
}

static wj_status collect(wj_director *self, wj_error *error)
{
    const wj_purpose purpose = self->purpose;
    const wj_error *result = &self->loader.error;
    if (purpose == WJ_FOR_NOTHING) {
        self->tidying_failed = result->status != WJ_OK;
        return self->tidying_failed ? (*error = *result).status : WJ_OK;
    }
    self->purpose = WJ_FOR_NOTHING;
    wj_build_clear(&self->build);
    if (result->status != WJ_OK)
        return give_up(self, purpose, result, error);

    const bool is_for_cue =
        purpose == WJ_FOR_SCENE || (purpose == WJ_FOR_REQUEST && self->requests->kind == WJ_REQUEST_PREPARE);
    self->build.stage->fade_ms = WJ_DEFAULT_FADE_MS;
    *(is_for_cue ? &self->prepared : &self->next) =
        (wj_candidate){self->build.stage, self->build.subscribers};
    if (is_for_cue && purpose == WJ_FOR_REQUEST) {
        keep_scene(self, self->prepared.stage->graph->preset);
        answer(self, result);
    }
    return WJ_OK;
}

// The values pass from the old graph to the new at this one moment, so none that was set meanwhile is lost.
static wj_status offer_next(wj_director *self, wj_error *error)
{
    wj_graph *old = wj_director_graph(self), *graph = self->next.stage->graph;
    wj_error refusal = {0};
    if (wj_server_make_ports(self->server, graph, &refusal) != WJ_OK ||
        (old && wj_changes_note(self->state->changes, old->preset, &refusal) != WJ_OK)) {
        self->wings.unwanted = self->next.stage;
        self->next.stage = NULL;
        return give_up(self, self->is_serving ? WJ_FOR_REQUEST : WJ_FOR_FORMAT, &refusal, error);
    }
    if (old && !wj_graph_recall_mail(old))
        return WJ_OK;

    for (size_t i = 0; i < graph->preset->node_count; i++)
        WJ_TRY(wj_rates_note(self->state->rates, graph->vertices[i].instance->rates, &self->changes, error));
    wj_changes_apply_live(self->state->changes, graph->preset);
    wj_graph_post_all(graph, old);
    wj_wings_offer(&self->wings, self->next.stage);
    self->next.stage = NULL;
    self->loads++;
    self->changes += self->is_serving;
    drop_prepared(self);
    wj_osc_serve(self->osc, graph, &self->next.subscribers);
    return WJ_OK;
}

static void log_start(const wj_director *self)
{
    const wj_live *live = self->live;
    if (self->options->announcement[0])
        wj_log("%s", self->options->announcement);
    if (live->context_ms > 0)
        wj_log("%s in the first process call, on thread %d, in %.0f ms",
               live->engine->backend->is_device ? "built the CUDA context" : "opened the CPU back end",
               self->server->first_thread_id, live->context_ms);
    if (self->osc->outbox.fd >= 0)
        wj_log("listening for OSC on %s", wj_peer_say(&self->osc->local).text);
}

// The process thread has taken the stage. Only now are ports connected, so that no other client waits on
// ours.
static void present(wj_director *self)
{
    const wj_stage *stage = self->wings.current;
    const wj_graph *graph = stage->graph;
    wj_server_present(self->server, graph);
    if (!stage->bridge.cue)
        log_start(self);
    if (stage->bridge.mismatch)
        wj_log("the outputs fade out and in, since %s", stage->bridge.mismatch);
    wj_log("playing %s as '%s': %u in, %u out, %.0f Hz, period %u, latency %u frames", graph->preset->path,
           self->options->name, graph->preset->inputs, graph->output.channels, graph->format.rate_hz,
           graph->format.period, wj_live_latency(self->live, graph));
    self->presented_load = self->loads;
    if (self->is_serving)
        answer(self, &(wj_error){0});
}

// Whether a node has said, since the last call, that it needs building again.
static bool wants_successor(const wj_graph *graph)
{
    bool wanted = false;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        wanted |= atomic_exchange(&graph->vertices[i].instance->wants_successor, false);
    return wanted;
}

static wj_status start_next(wj_director *self, wj_error *error)
{
    const wj_graph *graph = wj_director_graph(self);
    const wj_format format = self->server->format;
    wj_purpose purpose = WJ_FOR_FORMAT;
    wj_error refusal = {0};
    if (!graph) {
        const bool has_scene = self->state->scene[0];
        if (self->live->is_attached && format.period)
            start_build(self, purpose, has_scene ? self->state->scene : self->options->preset.path,
                        has_scene ? from_file : text_of(self->first), "", &refusal);
    } else if (!wj_formats_match(graph->format, format) &&
               (!wj_formats_match(self->failed_format, format) ||
                wj_seconds_since(self->failed_ns) > retry_format_s)) {
        start_build(self, purpose, graph->preset->path, text_of(graph->preset), "", &refusal);
    } else if (wants_successor(graph)) {
        start_build(self, purpose = WJ_FOR_NODE, graph->preset->path, text_of(graph->preset), "", &refusal);
    } else if (self->scene.path && !self->prepared.stage &&
               (self->request_count == 0 || self->requests->kind == WJ_REQUEST_GO)) {
        start_build(self, purpose = WJ_FOR_SCENE, self->scene.path, self->scene.known, "", &refusal);
    } else if (self->request_count > 0) {
        purpose = WJ_FOR_REQUEST;
        self->is_serving = true;
        start_request(self, self->requests, &refusal);
    }
    return refusal.status == WJ_OK ? WJ_OK : give_up(self, purpose, &refusal, error);
}

wj_status wj_director_tend(wj_director *director, bool takes_requests, wj_error *error)
{
    if (wj_job_collect(&director->loader, false))
        WJ_TRY(collect(director, error));
    if (director->loader.is_running)
        return WJ_OK;
    if (director->presented_load != director->loads &&
        director->live->handover.current == director->wings.current)
        present(director);
    const bool is_between_loads = !director->next.stage && director->presented_load == director->loads;
    if (is_between_loads)
        director->live->engine->hush_wanted = false;
    if (!director->next.stage && wj_wings_start_job(&director->wings, &director->loader))
        return WJ_OK;
    if (is_between_loads && takes_requests && wj_wings_are_clear(&director->wings))
        WJ_TRY(start_next(director, error));
    return director->next.stage ? offer_next(director, error) : WJ_OK;
}

bool wj_director_is_busy(const wj_director *director)
{
    return director->loader.is_running || director->next.stage || director->request_count > 0 ||
           director->presented_load != director->loads;
}

wj_status wj_director_finish(wj_director *director, wj_error *error)
{
    if (wj_job_collect(&director->loader, true) && director->purpose != WJ_FOR_NOTHING) {
        wj_build_clear(&director->build);
        director->next.stage = director->build.stage;
    }
    while (director->request_count > 0)
        answer(director, &(wj_error){WJ_FAILED, "warpjack is stopping"});
    return wj_wings_finish(&director->wings, error);
}

void wj_director_free(wj_director *director)
{
    wj_wings_free(&director->wings);
    wj_stage_free(director->next.stage);
    wj_stage_free(director->prepared.stage);
    forget_scene(director);
}
