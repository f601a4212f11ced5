#include "cli/session.h"

#include "base/message.h"
#include "cli/commands.h"
#include "control/osc.h"
#include "engine/frame_lane.h"
#include "jack/client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

// The process thread cannot wake us, so its flags are polled.
enum { TICK_MS = 10, BUSY_TICK_MS = 1 };

typedef enum phase { ATTACHING, LOADING, OFFERED, PLAYING } phase;

typedef struct session {
    const wj_options *options;
    wj_engine *engine;
    phase phase;
    bool quit_wanted;
    int signal_fd;
    unsigned overruns_logged;

    wj_stage stage;
    pthread_t loader;
    atomic_bool is_loaded;
    wj_error load_error;

    wj_live live;
    wj_client client;
    wj_frame_lane frames;
    wj_osc osc;
} session;

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

void wj_session_block_signals(void)
{
    const sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static json_t *make_stats(const session *self)
{
    return wj_stats_to_json(&self->live.stats, self->engine, wj_live_latency(&self->live, self->stage.graph));
}

static json_t *on_status(void *context)
{
    const session *self = context;
    json_t *status = make_stats(self);
    json_object_set_new(status, "preset", json_string_nocheck(self->stage.graph->preset->path));
    json_object_set_new(status, "state", json_string(self->phase == PLAYING ? "running" : "starting"));
    return status;
}

static void on_quit(void *context)
{
    ((session *)context)->quit_wanted = true;
}

static void *load(void *argument)
{
    session *self = argument;
    wj_stage *stage = &self->stage;
    if (wj_engine_attach_loader(self->engine, &self->load_error) == WJ_OK &&
        wj_graph_build(stage->graph, &self->load_error) == WJ_OK)
        wj_backlog_init(&stage->backlog, stage->graph, self->live.options.pipeline, &self->load_error);
    self->is_loaded = true;
    return NULL;
}

static wj_status start_loading(session *self, wj_error *error)
{
    const int code = pthread_create(&self->loader, NULL, load, self);
    if (code != 0)
        return wj_fail(error, WJ_FAILED, "cannot start the loader: %s", strerror(code));
    self->phase = LOADING;
    return WJ_OK;
}

static wj_status hand_over(session *self, wj_error *error)
{
    pthread_join(self->loader, NULL);
    self->phase = OFFERED;
    *error = self->load_error;
    WJ_TRY(error->status);
    WJ_TRY(wj_client_set_latency(&self->client, wj_live_latency(&self->live, self->stage.graph), error));
    WJ_TRY(wj_frame_lane_start(&self->frames, self->stage.graph, error));
    self->live.offered = &self->stage;
    return WJ_OK;
}

static void begin_playing(session *self)
{
    wj_graph *graph = self->stage.graph;
    self->phase = PLAYING;
    wj_client_connect(&self->client, graph->preset);
    wj_osc_serve(&self->osc, graph);

    wj_announce_engine(self->options, self->engine);
    if (self->live.context_ms > 0)
        wj_log("%s in the first process call, on thread %d, in %.0f ms",
               self->engine->backend->is_device ? "built the CUDA context" : "opened the CPU back end",
               (int)self->client.thread_id, self->live.context_ms);
    if (self->client.lost_priority)
        wj_log("warning: the process thread could not take its real-time priority back; try --context early");
    if (self->osc.feedback.fd >= 0)
        wj_log("listening for OSC on %s", wj_peer_say(&self->osc.local).text);
    wj_log("playing %s as '%s': %u in, %u out, %.0f Hz, period %u, latency %u frames", graph->preset->path,
           self->options->name, graph->preset->inputs, graph->output.channels, graph->format.rate_hz,
           graph->format.period, wj_live_latency(&self->live, graph));
}

// Takes the next step toward playing, if its time has come.
static wj_status advance(session *self, wj_error *error)
{
    if (self->phase == ATTACHING && self->live.is_attached)
        return start_loading(self, error);
    if (self->phase == LOADING && self->is_loaded)
        return hand_over(self, error);
    if (self->phase == OFFERED && self->live.is_playing)
        begin_playing(self);
    return WJ_OK;
}

static void log_overruns(session *self)
{
    if (self->overruns_logged == self->live.overruns)
        return;
    self->overruns_logged = self->live.overruns;
    wj_log("warning: the GPU fell too far behind; its queued input was dropped and the nodes were reset");
}

static wj_status control(session *self, wj_error *error)
{
    for (int timeout_ms = BUSY_TICK_MS;;) {
        struct pollfd waiting[] = {{.fd = self->signal_fd, .events = POLLIN},
                                   {.fd = self->osc.feedback.fd, .events = POLLIN}};
        if (poll(waiting, 2, timeout_ms) < 0 && errno != EINTR)
            return wj_fail(error, WJ_FAILED, "cannot poll: %s", strerror(errno));
        const bool has_stopped = self->live.has_stopped;
        WJ_TRY(advance(self, error));
        wj_osc_poll(&self->osc);
        timeout_ms = self->phase == PLAYING && wj_graph_post(self->stage.graph) ? TICK_MS : BUSY_TICK_MS;
        log_overruns(self);

        if (has_stopped)
            *error = self->live.error;
        if (self->client.server_is_gone)
            return wj_fail(error, WJ_FAILED, "the JACK server has gone");
        if (has_stopped || waiting[0].revents || self->quit_wanted || self->frames.failed)
            return error->status;
    }
}

// Everything that bad input can spoil comes before activation.
static wj_status prepare(session *self, const wj_preset *preset, wj_format *format, wj_error *error)
{
    const sigset_t signals = stop_signals();
    WJ_TRY(wj_osc_open(&self->osc, self->options->osc, (wj_osc_host){self, on_status, on_quit}, error));
    WJ_TRY(wj_osc_add_subscribers(&self->osc, preset, error));
    self->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (self->signal_fd < 0)
        return wj_fail(error, WJ_FAILED, "cannot wait for signals: %s", strerror(errno));
    WJ_TRY(wj_jack_join(self->options->name, self->options->server, &self->client.jack, error));
    return wj_jack_format(self->client.jack, format, error);
}

static wj_status play(session *self, wj_preset *preset, wj_error *error)
{
    wj_format format = {0};
    if (prepare(self, preset, &format, error) != WJ_OK) {
        wj_preset_free(preset);
        return error->status;
    }
    WJ_TRY(wj_graph_plan(self->engine, preset, format, &self->stage.graph, error));
    if (self->options->context == WJ_CONTEXT_EARLY && !self->engine->is_open)
        WJ_TRY(wj_engine_open(self->engine, error));
    WJ_TRY(wj_client_start(&self->client, &self->live, preset->inputs, self->stage.graph->output.channels,
                           error));
    return control(self, error);
}

wj_status wj_session_play(const wj_options *options, wj_engine *engine, wj_preset *preset, json_t **stats,
                          wj_error *error)
{
    session *self = calloc(1, sizeof *self);
    if (!self) {
        wj_preset_free(preset);
        return wj_out_of_memory(error);
    }
    self->options = options;
    self->engine = self->live.engine = engine;
    self->signal_fd = -1;
    self->live.options =
        (wj_live_options){options->deadline_ms, (uint32_t)options->pipeline, options->duration_s};

    play(self, preset, error);

    wj_client_close(&self->client);
    if (self->phase == LOADING)
        pthread_join(self->loader, NULL);
    // What was gathered before a failure is still worth saving.
    wj_error lane_error = {0};
    if (wj_frame_lane_stop(&self->frames, WJ_LANE_FINISH, &lane_error) != WJ_OK && error->status == WJ_OK)
        *error = lane_error;
    *stats = self->live.is_playing ? make_stats(self) : NULL;

    wj_osc_close(&self->osc);
    wj_store_free(&self->stage.backlog.store);
    wj_graph_free(self->stage.graph);
    if (self->signal_fd >= 0)
        close(self->signal_fd);
    free(self);
    return error->status;
}
