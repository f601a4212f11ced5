#include "session/server.h"

#include "base/clock.h"
#include "base/message.h"
#include "jack/notifier.h"
#include "jack/pipewire.h"

#include <stdlib.h>

static const double retry_s = 0.1, answer_s = 5;
// A jack2 server deletes its metadata database as it exits. A client that opens it just then can leave it so
// damaged that no server starts again, so a server that is going is given time to go.
static const double leave_s = 0.75;
// A jackd that was started just before us is given this long, before PipeWire is taken in its place.
static const double head_start_s = 2;
// A call that hangs holds libjack's lock on opening clients, so only a new process can join after it. A
// server that is still starting its device may be slow to answer.
static const double close_within_s = 10, rejoin_within_s = 30;
// For frame nodes that ask for the graph's rate. It is a render's.
static const wj_format format_without_jack = {48000, 1024};

// libjack waits for ever on a frozen server, so opening a client is a job too.
static wj_job joiner;
static struct {
    const char *name, *server;
    jack_client_t *jack;
    int64_t start_ns;
} attempt;

static int64_t after(double seconds)
{
    return wj_now_ns() + (int64_t)(seconds * WJ_NS_PER_S);
}

static wj_jack_task task_for(wj_server *self, wj_jack_task_kind kind, const wj_graph *graph)
{
    wj_jack_task task = {kind, self->client, &self->patchbay};
    if (graph) {
        task.ports = (wj_port_counts){{[WJ_AUDIO_IN] = graph->preset->inputs,
                                       [WJ_AUDIO_OUT] = graph->output.channels,
                                       [WJ_MIDI_IN] = graph->has_midi_in,
                                       [WJ_MIDI_OUT] = graph->preset->midi_out.origin != NULL}};
        task.latency_frames = wj_live_latency(self->live, graph);
        task.preset = graph->preset;
    }
    return task;
}

static void start(wj_server *self, wj_jack_task task)
{
    self->task = task;
    self->task_start_ns = wj_now_ns();
    wj_job_start(&self->job, wj_jack_task_run, &self->task);
}

wj_status wj_server_make_ports(wj_server *server, const wj_graph *graph, bool *is_done, wj_error *error)
{
    const wj_client *client = server->client;
    const wj_jack_task task = task_for(server, WJ_JACK_GROW, graph);
    *is_done = false;
    if (server->port_error.status != WJ_OK) {
        *error = server->port_error;
        server->port_error = (wj_error){0};
        server->next_ports = (wj_port_counts){0};
        return error->status;
    }
    server->next_ports = task.ports;
    if (server->job.is_running || (client && client->server_is_gone))
        return WJ_OK;
    *is_done = !client || wj_client_has_ports(client, task.ports);
    if (!*is_done)
        start(server, task);
    return WJ_OK;
}

bool wj_server_connect(wj_server *server, const wj_graph *graph, uint64_t load)
{
    static wj_client no_client;
    server->next_ports = (wj_port_counts){0};
    if (server->connected == load || server->job.is_running)
        return server->connected == load;
    server->connecting = load;
    if (server->client) {
        start(server, task_for(server, WJ_JACK_CONNECT, graph));
        return false;
    }
    wj_patchbay_follow(&server->patchbay, &no_client, graph->preset);
    server->connected = load;
    return true;
}

static wj_status open_client(void *unused, wj_error *error)
{
    (void)unused;
    return wj_jack_join(attempt.name, attempt.server, &attempt.jack, error);
}

static wj_client *adopt_client(wj_server *self)
{
    self->client = calloc(1, sizeof *self->client);
    if (self->client) {
        self->client->live = self->live;
        self->client->jack = attempt.jack;
    } else {
        wj_jack_close(attempt.jack);
    }
    return self->client;
}

// Activates the client that the joiner has opened, or gives the joiner's failure.
static wj_status join(wj_server *self, const wj_graph *graph, wj_error *error)
{
    if (joiner.is_running)
        return wj_fail(error, WJ_UNAVAILABLE, "the JACK server does not answer");
    if (joiner.error.status != WJ_OK)
        return (*error = joiner.error).status;
    wj_engine *engine = self->live->engine;
    wj_client *client = adopt_client(self);
    if (!client)
        return wj_out_of_memory(error);
    if (!self->has_joined)
        WJ_TRY(wj_jack_check_format(wj_client_format(client), error));
    if (self->options->early_context && !self->has_joined && !engine->is_open)
        WJ_TRY(wj_engine_open(engine, error));
    start(self, task_for(self, WJ_JACK_ACTIVATE, graph));
    return WJ_OK;
}

// Waits for the first server. The logged message also serves as the cause if none ever starts, so the error
// is then left without one.
static wj_status wait_for_first(wj_server *self, wj_error *error)
{
    const double wait_s = self->options->wait_s;
    if (!joiner.is_running && wj_pipewire_can_stand_in(self->options->server)) {
        if (wj_seconds_since(self->first_try_ns) < fmin(wait_s, head_start_s))
            *error = (wj_error){0};
        return error->status;
    }
    if (wait_s == 0)
        return error->status = WJ_FAILED;
    if (!self->has_complained && isinf(wait_s))
        wj_log("%s; waiting for one", error->message);
    else if (!self->has_complained)
        wj_log("%s; giving up unless one starts within %g s (see --wait)", error->message, wait_s);
    self->has_complained = true;
    *error = (wj_error){.status = wj_seconds_since(self->first_try_ns) < wait_s ? WJ_OK : WJ_FAILED};
    return error->status;
}

static wj_status fail_to_join(wj_server *self, const wj_error *refusal, wj_error *error)
{
    if (self->client)
        start(self, task_for(self, WJ_JACK_CLOSE, NULL));
    if (!self->has_joined && !self->has_played_without) {
        *error = *refusal;
        return refusal->status == WJ_UNAVAILABLE ? wait_for_first(self, error) : refusal->status;
    }
    if ((refusal->status != WJ_UNAVAILABLE || joiner.is_running || !self->has_joined) &&
        !self->has_complained) {
        wj_log("warning: cannot %s yet: %s", self->has_joined ? "rejoin" : "join JACK", refusal->message);
        self->has_complained = true;
    }
    return WJ_OK;
}

static wj_status try_to_join(wj_server *self, const wj_graph *graph, wj_error *error)
{
    self->first_try_ns = self->first_try_ns ? self->first_try_ns : wj_now_ns();
    if (!joiner.is_running) {
        attempt.name = self->options->name;
        attempt.server = self->options->server;
        attempt.start_ns = wj_now_ns();
        wj_job_start(&joiner, open_client, NULL);
    }
    if (!wj_job_collect(&joiner, false) && wj_seconds_since(attempt.start_ns) < answer_s)
        return WJ_OK;
    self->next_try_ns = after(retry_s);
    wj_error refusal = {0};
    return join(self, graph, &refusal) == WJ_OK ? WJ_OK : fail_to_join(self, &refusal, error);
}

static wj_status conclude_task(wj_server *self, wj_error *error)
{
    const wj_error result = self->job.error;
    if (self->task.kind == WJ_JACK_ACTIVATE) {
        if (result.status != WJ_OK)
            return fail_to_join(self, &result, error);
        if (self->has_joined)
            wj_log("the JACK server is back");
        self->has_joined = true;
        self->has_complained = false;
    } else if (self->task.kind == WJ_JACK_GROW) {
        self->port_error = self->client->server_is_gone ? (wj_error){0} : result;
    } else if (result.status != WJ_OK) {
        return (*error = result).status; // there was no thread to do it
    } else if (self->task.kind == WJ_JACK_CONNECT) {
        self->connected = self->connecting;
    } else if (self->task.kind == WJ_JACK_CLOSE) {
        if (self->client->server_is_gone)
            self->next_try_ns = after(leave_s);
        free(self->client);
        self->client = NULL;
        self->live->freewheeling = false;
        wj_patchbay_lose_all(&self->patchbay);
    }
    return WJ_OK;
}

static void follow_format(wj_server *self)
{
    const wj_format format = wj_client_format(self->client);
    wj_error error = {0};
    if (wj_jack_check_format(format, &error) == WJ_OK)
        self->format = format;
    else if (format.period != self->refused_format.period)
        wj_log("warning: %s; there is no sound until it is", error.message);
    self->refused_format = error.status == WJ_OK ? (wj_format){0} : format;
}

// Ports go only once the process thread has left the graph that had them.
static void update_ports(wj_server *self, const wj_graph *graph)
{
    const wj_stage *playing = self->live->handover.current;
    wj_jack_task task = task_for(self, WJ_JACK_UPDATE, graph);
    for (wj_bank_kind kind = 0; kind < WJ_BANK_KINDS; kind++) {
        const size_t needed = playing && playing->graph == graph ? task.ports.of[kind] : WJ_MAX_PORTS;
        task.ports.of[kind] = needed > self->next_ports.of[kind] ? needed : self->next_ports.of[kind];
    }
    if (wj_jack_needs_update(&task))
        start(self, task);
}

static bool is_hung(const wj_server *self)
{
    if (joiner.is_running && !joiner.is_done)
        return self->has_joined && wj_seconds_since(attempt.start_ns) > rejoin_within_s;
    return self->job.is_running && !self->job.is_done && self->task.kind == WJ_JACK_CLOSE &&
           wj_seconds_since(self->task_start_ns) > close_within_s;
}

bool wj_needs_jack(const wj_preset *preset)
{
    bool found = preset->inputs > 0 || preset->has_midi;
    for (size_t i = 0; i < preset->node_count; i++)
        found |= wj_is_in_signal_lane(preset->nodes[i].plugin);
    return found;
}

// The control thread stands in for the process thread, which would open the back end and count the time.
static wj_status go_without(wj_server *self, const wj_graph *graph, wj_error *error)
{
    if (!self->live->engine->is_open)
        WJ_TRY(wj_engine_open(self->live->engine, error));
    if (self->format.period == 0)
        self->format = format_without_jack;
    self->has_played_without = true;
    wj_live_pass_time(self->live, self->counted_ns ? wj_seconds_since(self->counted_ns) : 0);
    self->counted_ns = graph ? wj_now_ns() : 0;
    return WJ_OK;
}

wj_status wj_server_poll(wj_server *server, const wj_graph *graph, wj_error *error)
{
    if (is_hung(server))
        return wj_fail(error, WJ_FAILED,
                       "libjack or its server hangs; stopping, since only a new process can rejoin");
    // After a task ends, no other is started in this call, since the director may be waiting to start one.
    if (wj_job_collect(&server->job, false))
        return conclude_task(server, error);
    if (server->job.is_running)
        return WJ_OK;
    if (server->patchbay.has_lost_sender)
        server->live->midi.was_unplugged = true;
    server->patchbay.has_lost_sender = false;
    if (server->client && server->client->server_is_gone) {
        wj_log("warning: the JACK server has gone, or has dropped us; waiting to rejoin");
        start(server, task_for(server, WJ_JACK_CLOSE, NULL));
        return WJ_OK;
    }
    if (!server->client && !server->is_needed && !joiner.is_running)
        return go_without(server, graph, error);
    server->counted_ns = 0;
    if (!server->client) {
        wj_live_idle(server->live);
        return wj_now_ns() < server->next_try_ns ? WJ_OK : try_to_join(server, graph, error);
    }

    wj_client *client = server->client;
    if (atomic_exchange(&client->lost_priority, false))
        wj_log("warning: the process thread could not take its real-time priority back; try --context early");
    if (atomic_exchange(&client->lacks_guard, false))
        wj_log("warning: no timer is left to guard the process thread, so RLIMIT_RTTIME may end us; see "
               "ulimit -i");
    follow_format(server);
    update_ports(server, graph);
    return WJ_OK;
}

bool wj_server_close(wj_server *server)
{
    if (is_hung(server))
        return false;
    const int64_t start_ns = wj_now_ns();
    if (wj_job_await(&joiner, answer_s) && joiner.error.status == WJ_OK)
        adopt_client(server);
    wj_job_await(&server->job, answer_s);
    if (server->client && !server->job.is_running) {
        start(server, task_for(server, WJ_JACK_CLOSE, NULL));
        wj_job_await(&server->job, fmax(1, answer_s - wj_seconds_since(start_ns)));
    }
    if (joiner.is_running || server->job.is_running) {
        wj_log("warning: the JACK server does not answer; leaving without it");
        return false;
    }
    free(server->client);
    server->client = NULL;
    wj_patchbay_free(&server->patchbay);
    return true;
}
