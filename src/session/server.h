// The connection to the JACK server: waits for one that starts late, rejoins one that restarts, and does
// without one while only frames play. Control thread.
#pragma once

#include "jack/task.h"
#include "session/job.h"
#include "session/session.h"

typedef struct wj_server {
    const wj_session_options *options;
    wj_live *live;
    wj_client *client; // NULL while there is no server
    wj_patchbay patchbay;
    wj_format format; // the last one seen that we can run at; its period is 0 before any
    wj_format refused_format;
    bool has_joined, has_complained;
    bool is_needed;          // by the preset that plays, or is about to; the caller keeps it up to date
    bool has_played_without; // so the run goes on even if none can be joined
    int64_t counted_ns;      // up to when the time without a server has been counted, or 0
    int64_t first_try_ns, next_try_ns;

    wj_job job; // runs `task`
    wj_jack_task task;
    int64_t task_start_ns;
    wj_port_counts next_ports;      // that the graph on its way needs
    wj_error port_error;            // why they could not be made
    uint64_t connecting, connected; // the numbers of loads
} wj_server;

// Whether the preset has ports or signal nodes, and not only frame nodes.
bool wj_needs_jack(const wj_preset *preset);
// Joins, leaves and rejoins as needed, and keeps the ports, latency and connections those of `graph`, which
// may be NULL. It fails if libjack hangs in leaving or rejoining, or if there has never been a server; then
// with WJ_UNAVAILABLE if PipeWire can stand in.
wj_status wj_server_poll(wj_server *server, const wj_graph *graph, wj_error *error);
// Whether frames play by themselves, and no server is being waited for.
static inline bool wj_plays_without_jack(const wj_server *server)
{
    return !server->client && !server->is_needed;
}
// Makes the ports that a graph will need. Call it until it fails or sets `*is_done`.
wj_status wj_server_make_ports(wj_server *server, const wj_graph *graph, bool *is_done, wj_error *error);
// Reports the latency and makes the connections of the graph of this load. Call it until it returns true, and
// keep the graph until then.
bool wj_server_connect(wj_server *server, const wj_graph *graph, uint64_t load);
// Returns false if the server does not answer, and so a thread is left that uses `server`.
bool wj_server_close(wj_server *server);
