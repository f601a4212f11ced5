#include "session/session.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/message.h"
#include "engine/post.h"
#include "net/announce.h"
#include "preset/json_text.h"
#include "session/director.h"
#include "session/recovery.h"
#include "session/supervisor.h"
#include "session/watch.h"
#include "web/web.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

// The process thread cannot wake us, so its flags are polled.
enum { TICK_MS = 10, MIDI_TICK_MS = 2, BUSY_TICK_MS = 1, FAULT_EXIT_S = 3, FREE_WITHIN_S = 8 };
enum { MIDI_SLICE_MS = 5 };
static const double warn_every_s = 1, stop_within_s = 3, park_within_s = 1, stalled_after_s = 2;

typedef struct session {
    const wj_session_options *options;
    int signal_fd;
    int64_t stop_ns, warned_ns; // when a stop was asked for, or 0
    uint64_t drops_logged;
    uint64_t cycles;   // process callbacks that have ended
    int64_t cycled_ns; // when that last changed

    wj_live live;
    wj_osc osc;
    wj_midi_mapper midi;
    wj_web *web;             // NULL without --http
    wj_announcer *announcer; // NULL without --announce
    wj_server server;
    wj_state state;
    wj_watch watch;
    wj_director director;
    wj_recovery recovery;
    wj_supervisor supervisor;
} session;

static sigset_t our_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

void wj_session_block_signals(void)
{
    const sigset_t signals = our_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static json_t *make_stats(const session *self)
{
    const wj_graph *graph = wj_director_graph(&self->director);
    return wj_stats_to_json(&self->live.stats, self->live.engine, graph,
                            graph ? wj_live_latency(&self->live, graph) : 0);
}

static bool is_stalled(const session *self)
{
    return self->server.client && self->director.completed_load &&
           wj_seconds_since(self->cycled_ns) > stalled_after_s;
}

static bool is_playing(const session *self)
{
    const bool is_sounding = self->server.client && self->live.is_sounding && !is_stalled(self);
    return self->director.completed_load && (is_sounding || wj_plays_without_jack(&self->server));
}

static const char *name_state(const session *self)
{
    if (!self->server.client && self->server.is_needed)
        return "waiting";
    return is_playing(self) ? "running" : is_stalled(self) ? "stalled" : "starting";
}

static json_t *on_status(void *context)
{
    const session *self = context;
    const wj_graph *graph = wj_director_graph(&self->director);
    json_t *status = make_stats(self);
    json_object_set_new(status, "preset",
                        wj_text_to_json(graph ? graph->preset->path : self->options->preset.path));
    json_object_set_new(status, "restarts", wj_recovery_count_restarts(&self->recovery));
    json_object_set_new(status, "state", json_string(name_state(self)));
    json_object_set_new(status, "osc",
                        json_pack("{s:I, s:I, s:I}", "received", (json_int_t)self->osc.received, "malformed",
                                  (json_int_t)self->osc.malformed, "denied", (json_int_t)self->osc.denied));
    return status;
}

static void on_quit(void *context)
{
    session *self = context;
    self->stop_ns = self->stop_ns ? self->stop_ns : wj_now_ns();
    self->live.stop_wanted = true;
    wj_children_are_hurried = true;
}

static wj_status on_request(void *context, const wj_request *request, wj_error *error)
{
    session *self = context;
    if (request->kind == WJ_REQUEST_SAVE)
        return wj_state_request_save(&self->state, request, error);
    return wj_requests_add(&self->director.requests, &self->osc, request, error);
}

static wj_status on_check(void *context, const wj_preset *preset, const wj_request *request, wj_error *error)
{
    session *self = context;
    return wj_director_check(&self->director, preset, request, error);
}

static void reload(session *self, const char *cause, bool is_automatic)
{
    wj_request request = {.kind = WJ_REQUEST_RELOAD, .is_automatic = is_automatic};
    wj_error error = {0};
    snprintf(request.address, sizeof request.address, "%s", cause);
    if (wj_osc_request(&self->osc, &request, &error) != WJ_OK)
        wj_osc_answer(&self->osc, &request, &error);
}

static void take_signals(session *self)
{
    struct signalfd_siginfo signal;
    while (read(self->signal_fd, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGHUP)
            reload(self, "the reload on SIGHUP", false);
        else
            on_quit(self);
    }
}

static wj_snapshot make_snapshot(const session *self)
{
    const wj_graph *graph = wj_director_graph(&self->director);
    return (wj_snapshot){graph ? graph->preset : NULL, self->live.mute.latest != 0,
                         self->live.volume_db.latest,
                         self->osc.changes + self->director.changes + self->recovery.put_backs};
}

static void log_warnings(session *self, wj_graph *graph)
{
    const uint64_t drops = self->live.engine->frames_dropped;
    self->warned_ns = wj_now_ns();
    wj_warn_of_losses(graph);
    if (atomic_exchange(&self->live.overruns, 0) > 0)
        wj_log("warning: the GPU fell too far behind; its queued input was dropped and the nodes were reset");
    if (drops > 0 && self->drops_logged == 0)
        wj_log("warning: the frame lane is behind, and frames are being dropped; frames_dropped counts them");
    self->drops_logged = drops;
}

static void recover(session *self, wj_graph *graph, bool is_stopping)
{
    wj_recovery_poll(&self->recovery, graph, &self->state, self->osc.changes + self->director.loads,
                     is_stopping);
}

// Returns how soon it wants to be called again.
static int poll_graph(session *self, wj_graph *graph)
{
    if (self->options->watch && wj_watch_has_change(&self->watch, graph->preset, self->director.missed_files))
        reload(self, "the reload on --watch", true);
    if (wj_seconds_since(self->warned_ns) >= warn_every_s)
        log_warnings(self, graph);
    const bool has_posted = wj_graph_post(graph);
    recover(self, graph, self->stop_ns);
    if (!self->server.client && self->server.is_needed)
        return TICK_MS;
    if (!has_posted || self->options->mover.move || wj_director_is_busy(&self->director))
        return BUSY_TICK_MS;
    return wj_midi_mapper_is_listening(&self->midi) ? MIDI_TICK_MS : TICK_MS;
}

// A flood gets only a slice of each turn, so that it cannot starve the loop's other work.
static void take_midi(session *self)
{
    const int64_t end_ns = wj_now_ns() + MIDI_SLICE_MS * WJ_NS_PER_MS;
    for (wj_midi_event event; wj_now_ns() < end_ns && wj_midi_ports_take_control(&self->live.midi, &event);)
        wj_midi_mapper_take(&self->midi, &event);
    wj_midi_mapper_flush(&self->midi);
}

static void count_cycles(session *self)
{
    const uint64_t cycles = self->server.client ? self->server.client->cycles : 0;
    if (cycles != self->cycles || !self->server.client)
        self->cycled_ns = wj_now_ns();
    self->cycles = cycles;
}

static void report_health(session *self)
{
    const wj_client *client = self->server.client;
    const wj_health health = {name_state(self), is_playing(self), client, self->cycles,
                              self->live.engine->frame_round_from_ns};
    wj_supervisor_poll(&self->supervisor, &health);
}

static wj_status control(session *self, wj_error *error)
{
    for (int timeout_ms = 0;;) {
        struct pollfd waiting[] = {{.fd = self->signal_fd, .events = POLLIN},
                                   {.fd = self->osc.outbox.fd, .events = POLLIN},
                                   {.fd = self->osc.outbox.ipv6_fd, .events = POLLIN},
                                   {.fd = wj_web_fd(self->web), .events = POLLIN}};
        if (poll(waiting, sizeof waiting / sizeof *waiting, wj_osc_shorten_wait(&self->osc, timeout_ms)) <
                0 &&
            errno != EINTR)
            return wj_fail(error, WJ_FAILED, "cannot poll: %s", strerror(errno));
        const bool has_stopped = self->live.has_stopped;
        if (waiting[0].revents)
            take_signals(self);
        count_cycles(self);
        wj_osc_poll(&self->osc);
        wj_web_poll(self->web);
        take_midi(self);
        WJ_TRY(wj_director_poll(&self->director, !self->stop_ns && !has_stopped, error));
        wj_midi_claim(&self->osc, &self->live.midi.filter);
        wj_graph *graph = wj_director_graph(&self->director);
        self->server.is_needed = wj_needs_jack(graph ? graph->preset : self->director.first);
        const wj_mover *mover = &self->options->mover;
        if (graph && mover->move)
            WJ_TRY(
                mover->move(mover->context, graph, self->live.stats.periods * graph->format.period, error));
        timeout_ms = graph ? poll_graph(self, graph) : TICK_MS;
        if (has_stopped)
            return (*error = self->live.error).status;
        if (graph && self->director.swap.current->frames.failed)
            return (*error = self->director.swap.current->frames.error).status;
        if (self->stop_ns && wj_seconds_since(self->stop_ns) > stop_within_s)
            return WJ_OK; // the server has stopped calling us
        WJ_TRY(wj_server_poll(&self->server, graph, error));
        if (self->server.job.is_running && !is_stalled(self))
            timeout_ms = BUSY_TICK_MS;
        wj_state_poll(&self->state, make_snapshot(self), &self->osc);
        report_health(self);
    }
}

// All that can fail on bad input is done first, so that such a run never joins JACK.
static wj_status play(session *self, wj_preset **first, wj_error *error)
{
    const wj_session_options *options = self->options;
    const sigset_t signals = our_signals();
    const wj_osc_host host = {self,
                              on_status,
                              on_quit,
                              on_request,
                              on_check,
                              &self->live.mute,
                              &self->live.volume_db,
                              &options->access,
                              &self->state.learnt};
    WJ_TRY(wj_build_load_preset(options, &options->preset, true, first, error));
    self->director.first = *first;
    self->server.is_needed = wj_needs_jack(*first);
    WJ_TRY(wj_state_open(&self->state, options, *first, error));
    wj_timed_number_set(&self->live.mute, self->state.was_muted, WJ_AT_ONCE);
    wj_timed_number_set(&self->live.volume_db, self->state.volume_db, WJ_AT_ONCE);
    WJ_TRY(wj_osc_open(&self->osc, options->osc, host, error));
    const wj_web_host web_host = {options->name, self->state.root, &self->osc, &self->live};
    if (options->http)
        WJ_TRY(wj_web_open(options->http, web_host, &self->web, error));
    if (options->uses_mdns)
        WJ_TRY(wj_announcer_open(options->name, self->osc.outbox.fd >= 0 ? &self->osc.local : NULL,
                                 wj_web_address(self->web), &self->announcer, error));
    self->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (self->signal_fd < 0)
        return wj_fail(error, WJ_FAILED, "cannot wait for signals: %s", strerror(errno));
    return control(self, error);
}

static void exit_failed(int number)
{
    (void)number;
    _exit(EXIT_FAILURE);
}

static void shut_down(session *self, json_t **stats, wj_error *error)
{
    wj_engine *engine = self->live.engine;
    wj_graph *graph = wj_director_graph(&self->director);
    wj_error saving = {0}, finishing = {0};
    wj_children_are_hurried = true;
    if (graph)
        recover(self, graph, true);
    (void)wj_state_save(&self->state, make_snapshot(self), &saving);
    signal(SIGALRM, exit_failed);
    const bool lane_failed =
        (self->live.has_stopped && self->live.error.status != WJ_OK) || engine->frame_lane_is_gone;
    engine->is_lost = engine->backend->is_device && error->status != WJ_OK &&
                      (lane_failed || self->director.cleanup_failed);
    if (engine->is_lost) {
        // Any call to a device that hangs may hang too, and a supervisor is waiting to start us again.
        wj_log("%s; stopping, since the GPU cannot be used again in this process", error->message);
        error->message[0] = '\0';
        alarm(FAULT_EXIT_S);
    }
    if (saving.status != WJ_OK && error->status != WJ_OK)
        wj_log("%s", saving.message);
    else if (saving.status != WJ_OK)
        *error = saving;

    engine->frame_lane_is_gone = true;
    // The files come before JACK, whose server may hang too.
    const bool is_parked = !self->server.client || wj_client_park(self->server.client, park_within_s);
    (void)wj_director_finish(&self->director, &finishing);
    if (!is_parked || !wj_server_close(&self->server))
        engine->has_stuck_thread = true;
    if (error->status == WJ_OK && !is_parked && graph)
        (void)wj_fail(error, WJ_FAILED, "the process callback did not return; a plugin may be stuck");
    if (error->status == WJ_OK)
        *error = finishing; // after an earlier failure, the frame lane's is only in the log
    if (graph) {
        log_warnings(self, graph);
        *stats = make_stats(self);
    }
    if (graph && error->status == WJ_OK)
        (void)wj_graph_check_silenced(graph, error);
    if (engine->is_lost || engine->has_stuck_thread)
        return;
    alarm(FREE_WITHIN_S); // a plugin's `destroy` may never return
    wj_director_free(&self->director);
    alarm(0);
}

wj_status wj_session_play(const wj_session_options *options, wj_engine *engine, json_t **stats,
                          wj_error *error)
{
    session *self = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    self->options = self->server.options = self->director.options = options;
    self->server.live = self->director.live = self->director.swap.live = &self->live;
    self->director.osc = self->midi.osc = &self->osc;
    self->director.server = &self->server;
    self->director.state = &self->state;
    wj_live_init(&self->live, engine, options->live);
    self->signal_fd = self->osc.outbox.fd = self->osc.outbox.ipv6_fd = -1;

    wj_preset *first = NULL;
    wj_return_freed_memory();
    wj_supervisor_open(&self->supervisor);
    (void)play(self, &first, error);
    wj_supervisor_close(&self->supervisor);
    wj_web_close(self->web);
    shut_down(self, stats, error);
    if (engine->is_lost || engine->has_stuck_thread)
        return error->status; // NOLINT(clang-analyzer-unix.Malloc): HTTP's threads are still running

    wj_announcer_close(self->announcer);
    wj_web_free(self->web);
    wj_osc_close(&self->osc);
    wj_recovery_free(&self->recovery);
    wj_state_close(&self->state);
    wj_preset_free(first);
    if (self->signal_fd >= 0)
        close(self->signal_fd);
    free(self);
    return error->status;
}
