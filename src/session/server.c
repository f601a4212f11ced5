#include "session/server.h"

#include "base/clock.h"
#include "base/message.h"
#include "jack/latency.h"
#include "jack/pipewire.h"
#include "session/job.h"

#include <stdlib.h>

static const double retry_s = 0.1, answer_s = 5;
// A jack2 server deletes its metadata database as it exits. A client that opens it just then can leave it so
// damaged that no server starts again, so a server that is going is given time to go.
static const double leave_s = 0.75;
// A jackd that was started just before us is given this long, before PipeWire is taken in its place.
static const double head_start_s = 2;

// libjack waits for ever on a frozen server, so joining and the last leaving are jobs.
static wj_job joiner, closer;
static struct {
    const char *name, *server;
    jack_client_t *jack;
    int64_t start_ns;
} knock;

static int64_t after(double seconds)
{
    return wj_now_ns() + (int64_t)(seconds * WJ_NS_PER_S);
}

static wj_status close_client(void *client, wj_error *error)
{
    (void)error;
    wj_client_close(client);
    free(client);
    return WJ_OK;
}

static wj_status close_unused(void *jack, wj_error *error)
{
    return jack_client_close(jack) == 0 ? WJ_OK : wj_fail(error, WJ_FAILED, "cannot leave the JACK server");
}

static void leave(wj_server *self)
{
    if (self->client)
        close_client(self->client, NULL);
    self->client = NULL;
    self->live->freewheeling = false;
}

wj_status wj_server_make_ports(wj_server *server, const wj_graph *graph, wj_error *error)
{
    if (!server->client)
        return WJ_OK;
    const wj_status status =
        wj_client_grow(server->client, graph->preset->inputs, graph->output.channels, error);
    return server->client->server_is_gone ? WJ_OK : status;
}

void wj_server_present(wj_server *server, const wj_graph *graph)
{
    static wj_client no_client;
    if (server->client)
        wj_latency_set(server->client, wj_live_latency(server->live, graph));
    wj_patchbay_follow(&server->patchbay, server->client ? server->client : &no_client, graph->preset);
}

static wj_status open_client(void *unused, wj_error *error)
{
    (void)unused;
    return wj_jack_join(knock.name, knock.server, &knock.jack, error);
}

// Takes up what the joiner has brought.
static wj_status join(wj_server *self, const wj_graph *graph, wj_error *error)
{
    if (joiner.is_running)
        return wj_fail(error, WJ_END, "the JACK server does not answer");
    if (joiner.error.status != WJ_OK)
        return (*error = joiner.error).status;
    wj_engine *engine = self->live->engine;
    wj_client *client = self->client = calloc(1, sizeof *client);
    if (!client) {
        jack_client_close(knock.jack);
        return wj_out_of_memory(error);
    }
    client->live = self->live;
    client->jack = knock.jack;
    if (!self->has_joined)
        WJ_TRY(wj_jack_check_format(wj_client_format(client), error));
    if (self->options->early_context && !self->has_joined && !engine->is_open)
        WJ_TRY(wj_engine_open(engine, error));
    if (graph) {
        WJ_TRY(wj_client_grow(client, graph->preset->inputs, graph->output.channels, error));
        client->latency_frames = wj_live_latency(self->live, graph);
    }
    return wj_client_activate(client, error);
}

// The one message both says why nothing happens yet, and stands as the cause if nothing ever does.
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

static wj_status try_to_join(wj_server *self, const wj_graph *graph, wj_error *error)
{
    self->first_try_ns = self->first_try_ns ? self->first_try_ns : wj_now_ns();
    if (!joiner.is_running) {
        knock.name = self->options->name;
        knock.server = self->options->server;
        knock.start_ns = wj_now_ns();
        wj_job_start(&joiner, open_client, NULL);
    }
    if (!wj_job_collect(&joiner, false) && wj_seconds_since(knock.start_ns) < answer_s)
        return WJ_OK;
    self->next_try_ns = after(retry_s);
    wj_error refusal = {0};
    const wj_status status = join(self, graph, &refusal);
    if (status == WJ_OK) {
        if (self->has_joined)
            wj_log("the JACK server is back");
        self->has_joined = true;
        self->has_complained = false;
        return WJ_OK;
    }
    leave(self);
    if (!self->has_joined) {
        *error = refusal;
        return status == WJ_END ? wait_for_first(self, error) : status;
    }
    if ((status != WJ_END || joiner.is_running) && !self->has_complained) {
        wj_log("warning: cannot rejoin yet: %s", refusal.message);
        self->has_complained = true;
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

wj_status wj_server_tend(wj_server *server, const wj_graph *graph, wj_error *error)
{
    if (server->client && !server->first_thread_id)
        server->first_thread_id = server->client->thread_id;
    if (server->client && server->client->server_is_gone) {
        wj_log("warning: the JACK server has gone, or has dropped us; waiting to rejoin");
        leave(server);
        wj_patchbay_lose_all(&server->patchbay);
        server->next_try_ns = after(leave_s);
    }
    if (!server->client) {
        wj_live_rest(server->live);
        return wj_now_ns() < server->next_try_ns ? WJ_OK : try_to_join(server, graph, error);
    }

    wj_client *client = server->client;
    if (atomic_exchange(&client->lost_priority, false))
        wj_log("warning: the process thread could not take its real-time priority back; try --context early");
    if (atomic_exchange(&client->lacks_guard, false))
        wj_log("warning: no timer is left to guard the process thread, so RLIMIT_RTTIME may end us; see "
               "ulimit -i");
    follow_format(server);
    wj_latency_tend(client);
    const wj_stage *playing = server->live->handover.current;
    if (playing && playing->graph == graph)
        wj_client_shrink(client, graph->preset->inputs, graph->output.channels);
    wj_patchbay_tend(&server->patchbay, client);
    return WJ_OK;
}

void wj_server_close(wj_server *server)
{
    if (wj_job_await(&joiner, answer_s) && joiner.error.status == WJ_OK)
        wj_job_start(&closer, close_unused, knock.jack);
    else if (server->client)
        wj_job_start(&closer, close_client, server->client);
    wj_job_await(&closer, answer_s);
    if (joiner.is_running || closer.is_running)
        wj_log("warning: the JACK server does not answer; leaving without it");
    server->client = NULL;
    wj_patchbay_free(&server->patchbay);
}
