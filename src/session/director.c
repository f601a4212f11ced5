#include "session/director.h"

#include "base/clock.h"
#include "base/message.h"
#include "engine/post.h"
#include "preset/changes.h"
#include "preset/faust.h"

static const double retry_format_s = 2;
// How long a stop waits for the loader, which may be in a plugin that never returns.
static const double build_at_stop_s = 1, cleanup_at_stop_s = 4;

static wj_request *active_request(wj_director *self)
{
    return self->is_serving ? self->requests.waiting : NULL;
}

static void answer(wj_director *self, const wj_error *result)
{
    wj_requests_answer(&self->requests, self->osc, result);
    self->is_serving = false;
}

static void set_missed_files(wj_director *self, json_t *files)
{
    json_decref(self->missed_files);
    self->missed_files = files;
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

static wj_status add_settings(wj_director *self, const wj_preset *preset, const wj_request *request,
                              wj_error *error)
{
    wj_build *build = &self->build;
    const wj_change only = {request->address, request->key, request->text, request->text_is_file};
    const wj_change *changes = request->bundle ? request->bundle->changes : &only;
    build->setting_count = request->bundle ? request->bundle->change_count : 1;
    build->settings = wj_arena_allocate(&build->arena, build->setting_count, sizeof *build->settings);
    if (!build->settings)
        return wj_out_of_memory(error);
    for (size_t i = 0; i < build->setting_count; i++)
        WJ_TRY(wj_write_setting(self->state->root, preset, &changes[i], &build->arena, &build->settings[i],
                                error));
    return WJ_OK;
}

static wj_status start_build(wj_director *self, wj_purpose purpose, const char *path, wj_known_text known,
                             wj_error *error)
{
    const wj_graph *graph = wj_director_graph(self);
    const wj_request *request = active_request(self);
    if (graph)
        WJ_TRY(wj_changes_record(self->state->changes, graph->preset, error));
    wj_build *build = &self->build;
    *build =
        (wj_build){.options = self->options,
                   .engine = self->live->engine,
                   .osc = self->osc,
                   .first = self->first,
                   .given = self->state->given,
                   .known = known,
                   .is_for_cue = purpose == WJ_FOR_SCENE || (request && request->kind == WJ_REQUEST_PREPARE),
                   .is_rebuild = graph && known.text == graph->preset->text,
                   .is_automatic = request ? request->is_automatic : graph && purpose == WJ_FOR_FORMAT,
                   .changes = json_deep_copy(self->state->changes),
                   .rates = json_deep_copy(self->state->rates),
                   .format = self->server->format,
                   .previous = graph,
                   .locks = graph ? self->swap.current->locks : NULL};
    const bool is_watched = self->options->watch && request && request->kind == WJ_REQUEST_RELOAD;
    build->tried = is_watched ? json_object() : NULL;
    wj_status status = WJ_OK;
    if (!build->changes || !build->rates || (is_watched && !build->tried))
        status = wj_out_of_memory(error);
    else if (graph && request && request->kind == WJ_REQUEST_CHANGE)
        status = add_settings(self, graph->preset, request, error);
    if (status != WJ_OK) {
        wj_build_clear(build);
        return status;
    }
    snprintf(build->path, sizeof build->path, "%s", path);
    self->purpose = purpose;
    wj_job_start(&self->loader, wj_build_run, build);
    return WJ_OK;
}

// Builds the playing preset again, from the text that it had.
static wj_status start_rebuild(wj_director *self, wj_purpose purpose, wj_error *error)
{
    const wj_preset *preset = wj_director_graph(self)->preset;
    return start_build(self, purpose, preset->path, text_of(preset), error);
}

static void drop_prepared(wj_director *self)
{
    if (self->prepared.stage)
        wj_swap_discard(&self->swap, self->prepared.stage);
    self->prepared.stage = NULL;
}

static void unprepare(wj_director *self)
{
    drop_prepared(self);
    forget_scene(self);
}

static wj_status refuse_cue(wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT, "no scene is prepared; send /host/prepare NAME first");
}

wj_status wj_director_check(wj_director *director, const wj_preset *preset, const wj_request *request,
                            wj_error *error)
{
    const bool is_preparing =
        active_request(director) && active_request(director)->kind == WJ_REQUEST_PREPARE;
    if (request->kind == WJ_REQUEST_GO && !director->scene.path && !is_preparing)
        return refuse_cue(error);
    return wj_check_request(director->state->root, preset, request, error);
}

static wj_status start_request(wj_director *self, const wj_request *request, wj_error *error)
{
    char path[PATH_MAX];
    switch (request->kind) {
    case WJ_REQUEST_GO:
        if (!self->prepared.stage)
            return refuse_cue(error);
        if (wj_osc_check_deferred(self->osc, request, self->prepared.stage->graph, error) != WJ_OK) {
            if (request->continues_bundle) // which has prepared it
                unprepare(self);
            return error->status;
        }
        self->next = self->prepared;
        self->next.stage->rings_out = true;
        if (request->fade_ms > 0)
            self->next.stage->fade_ms = request->fade_ms;
        self->prepared.stage = NULL;
        forget_scene(self);
        return WJ_OK;
    case WJ_REQUEST_RELOAD:
        return start_build(self, WJ_FOR_REQUEST, wj_director_graph(self)->preset->path, from_file, error);
    case WJ_REQUEST_CHANGE:
        return start_rebuild(self, WJ_FOR_REQUEST, error);
    default:
        // A cue after a failed prepare must not start the scene from before it.
        if (request->kind == WJ_REQUEST_PREPARE)
            unprepare(self);
        WJ_TRY(wj_find_scene(self->state->root, request->text, path, error));
        return start_build(self, WJ_FOR_REQUEST, path, from_file, error);
    }
}

// Reports a failed load. The old graph plays on; if there is none, the run fails.
static wj_status give_up(wj_director *self, wj_purpose purpose, const wj_error *cause, wj_error *error)
{
    if (!self->swap.current)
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
        self->cleanup_failed = result->status != WJ_OK;
        return self->cleanup_failed ? (*error = *result).status : WJ_OK;
    }
    self->purpose = WJ_FOR_NOTHING;
    if (result->status != WJ_OK && self->build.tried)
        set_missed_files(self, json_incref(self->build.tried));
    wj_build_clear(&self->build);
    wj_request *request = active_request(self);
    if (result->status != WJ_OK) {
        if (request)
            request->may_quote_file = !self->build.breaks_locks;
        return give_up(self, purpose, result, error);
    }

    wj_stage *stage = self->build.stage;
    const bool is_for_cue = self->build.is_for_cue;
    wj_error refusal = {0};
    if (request && wj_osc_check_deferred(self->osc, request, is_for_cue ? self->osc->graph : stage->graph,
                                         &refusal) != WJ_OK) {
        wj_swap_discard(&self->swap, stage);
        return give_up(self, purpose, &refusal, error);
    }
    stage->fade_ms = WJ_DEFAULT_FADE_MS;
    *(is_for_cue ? &self->prepared : &self->next) = (wj_candidate){stage, self->build.subscribers};
    if (is_for_cue && request) {
        keep_scene(self, stage->graph->preset);
        answer(self, result);
    }
    return WJ_OK;
}

// The values pass from the old graph to the new at this one moment, so none that was set meanwhile is lost.
static wj_status carry_values_over(wj_director *self, const wj_graph *old, wj_graph *graph, wj_error *error)
{
    wj_osc_end_graph(self->osc, active_request(self));
    WJ_TRY(old ? wj_changes_record(self->state->changes, old->preset, error)
               : wj_state_hold_down(self->state, graph->preset, error));
    for (size_t i = 0; i < graph->preset->node_count; i++)
        WJ_TRY(
            wj_rates_record(self->state->rates, graph->vertices[i].instance->rates, &self->changes, error));
    wj_changes_apply_live(self->state->changes, graph->preset);
    if (old)
        wj_warn_of_lost_controls(old->preset, graph->preset);
    return WJ_OK;
}

static wj_status offer_next(wj_director *self, wj_error *error)
{
    wj_stage *stage = self->next.stage;
    wj_graph *old = wj_director_graph(self);
    wj_error refusal = {0};
    bool has_ports = false;
    if (!wj_swap_prime(&self->swap, stage, wj_deferred_has_cue(self->osc->deferred, NULL)))
        return WJ_OK;
    if (wj_server_make_ports(self->server, stage->graph, &has_ports, &refusal) == WJ_OK && !has_ports)
        return WJ_OK;
    self->next.stage = NULL;
    if (refusal.status != WJ_OK || carry_values_over(self, old, stage->graph, &refusal) != WJ_OK) {
        wj_swap_discard(&self->swap, stage);
        return give_up(self, self->is_serving ? WJ_FOR_REQUEST : WJ_FOR_FORMAT, &refusal, error);
    }
    // The values that it has taken over must not be heard before their time.
    stage->due_ns = old ? old->last_due_ns : WJ_AT_ONCE;
    if (self->is_serving && active_request(self)->due_ns > stage->due_ns)
        stage->due_ns = active_request(self)->due_ns;
    if (old)
        wj_warn_of_losses(old);
    // A hand-over through silence waits in that silence, so that the old graph keeps its own values until it
    // has faded out, and the ports can be reconnected before the new one fades in.
    stage->graph->outgoing = old;
    stage->graph->is_held = stage->bridge.mismatch;
    wj_osc_serve(self->osc, stage->graph, &self->next.subscribers, active_request(self));
    if (old)
        wj_bridge_follow_levels(&stage->bridge, old, stage->graph);
    stage->graph->is_held = stage->bridge.mismatch;
    wj_swap_offer(&self->swap, stage);
    if (self->is_serving && active_request(self)->kind != WJ_REQUEST_CHANGE)
        set_missed_files(self, NULL);
    self->loads++;
    self->changes += self->is_serving || stage->graph->preset->has_grown;
    drop_prepared(self);
    return WJ_OK;
}

// Ports are reconnected in the silence between two graphs, so that neither can reach a port that was meant
// for the other.
static void reconnect_in_silence(wj_director *self)
{
    wj_stage *stage = self->swap.current;
    if (stage && stage->holds_silence && self->live->handover.silenced == stage &&
        wj_server_connect(self->server, stage->graph, self->loads)) {
        wj_graph_end_hold(stage->graph);
        stage->holds_silence = false;
    }
}

static void log_start(const wj_director *self)
{
    const wj_live *live = self->live;
    if (self->options->announcement[0])
        wj_log("%s", self->options->announcement);
    if (live->context_ms > 0)
        wj_log("%s in the first process call, on thread %d, in %.0f ms",
               live->engine->backend->is_device ? "built the CUDA context" : "opened the CPU back end",
               live->first_thread_id, live->context_ms);
    if (self->osc->outbox.fd >= 0)
        wj_log("listening for OSC on %s", wj_peer_say(&self->osc->local).text);
}

// Connects, logs and answers, once the process thread has taken the stage. Only now are ports connected, so
// that no other client waits on ours.
static void complete_load(wj_director *self)
{
    const wj_stage *stage = self->swap.current;
    const wj_graph *graph = stage->graph;
    if (!wj_server_connect(self->server, graph, self->loads))
        return;
    if (!stage->bridge.fades)
        log_start(self);
    const bool has_jack = self->server->client || wj_needs_jack(graph->preset);
    if (stage->bridge.mismatch && has_jack)
        wj_log("the outputs fade out and in, since %s", stage->bridge.mismatch);
    if (!has_jack)
        wj_log("playing %s without JACK, since it has only frame nodes", graph->preset->path);
    else
        wj_log("playing %s as '%s': %u in, %u out, %.0f Hz, period %u, latency %u frames",
               graph->preset->path, self->options->name, graph->preset->inputs, graph->output.channels,
               graph->format.rate_hz, graph->format.period, wj_live_latency(self->live, graph));
    self->completed_load = self->loads;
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

static bool keeps_failed_node(const wj_graph *graph)
{
    bool found = false;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        found |= graph->vertices[i].is_kept && graph->vertices[i].instance->is_silenced;
    return found;
}

static wj_status start_next(wj_director *self, wj_error *error)
{
    const wj_graph *graph = wj_director_graph(self);
    const wj_format format = self->server->format;
    wj_purpose purpose = WJ_FOR_FORMAT;
    wj_status status = WJ_OK;
    wj_error refusal = {0};
    if (self->prepared.stage && keeps_failed_node(self->prepared.stage->graph))
        drop_prepared(self);
    if (!graph) {
        const bool has_scene = self->state->scene[0];
        if ((self->live->is_attached || self->server->has_played_without) && format.period)
            status = start_build(self, purpose, has_scene ? self->state->scene : self->options->preset.path,
                                 has_scene ? from_file : text_of(self->first), &refusal);
    } else if (!wj_formats_match(graph->format, format) &&
               (!wj_formats_match(self->failed_format, format) ||
                wj_seconds_since(self->failed_ns) > retry_format_s)) {
        status = start_rebuild(self, purpose, &refusal);
    } else if (wants_successor(graph)) {
        status = start_rebuild(self, purpose = WJ_FOR_NODE, &refusal);
    } else if (self->scene.path && !self->prepared.stage &&
               (self->requests.count == 0 || self->requests.waiting->kind == WJ_REQUEST_GO)) {
        status = start_build(self, purpose = WJ_FOR_SCENE, self->scene.path, self->scene.known, &refusal);
    } else if (self->requests.count > 0) {
        purpose = WJ_FOR_REQUEST;
        self->is_serving = true;
        status = start_request(self, self->requests.waiting, &refusal);
    }
    return status == WJ_OK ? WJ_OK : give_up(self, purpose, &refusal, error);
}

wj_status wj_director_poll(wj_director *director, bool accepts_requests, wj_error *error)
{
    reconnect_in_silence(director);
    if (wj_job_collect(&director->loader, false))
        WJ_TRY(collect(director, error));
    if (director->completed_load != director->loads &&
        director->live->handover.current == director->swap.current)
        complete_load(director);
    if (director->loader.is_running)
        return WJ_OK;
    const bool is_between_loads = !director->next.stage && director->completed_load == director->loads;
    if (is_between_loads)
        director->live->engine->pause_wanted = false;
    if (!director->next.stage && wj_swap_start_job(&director->swap, &director->loader))
        return WJ_OK;
    if (is_between_loads && accepts_requests && wj_swap_is_idle(&director->swap))
        WJ_TRY(start_next(director, error));
    return director->next.stage ? offer_next(director, error) : WJ_OK;
}

bool wj_director_is_busy(const wj_director *director)
{
    return director->loader.is_running || director->next.stage || director->requests.count > 0 ||
           director->completed_load != director->loads;
}

wj_status wj_director_finish(wj_director *director, wj_error *error)
{
    wj_engine *engine = director->live->engine;
    const bool is_building = director->purpose != WJ_FOR_NOTHING;
    engine->run_is_ending = true;
    while (director->loader.is_running && !director->loader.is_done && director->swap.is_moving_lane)
        wj_sleep_us(1000);
    if (wj_job_await(&director->loader, is_building ? build_at_stop_s : cleanup_at_stop_s) && is_building) {
        wj_build_clear(&director->build);
        director->next.stage = director->build.stage;
    } else if (director->loader.is_running) {
        wj_log("stopping without waiting for the load");
        pthread_detach(director->loader.thread);
        engine->has_stuck_thread = true;
    }
    while (director->requests.count > 0)
        answer(director, &(wj_error){WJ_FAILED, "warpjack is stopping"});
    return wj_swap_finish(&director->swap, error);
}

void wj_director_free(wj_director *director)
{
    wj_swap_free(&director->swap);
    wj_stage_free(director->next.stage);
    wj_stage_free(director->prepared.stage);
    set_missed_files(director, NULL);
    forget_scene(director);
}
