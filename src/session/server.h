// The connection to the JACK server: waits for one that starts late, and rejoins one that restarts. Control
// thread.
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
    int64_t first_try_ns, next_try_ns;

    wj_job job; // runs `task`
    wj_jack_task task;
    int64_t task_start_ns;
    wj_port_counts next_ports;      // that the graph on its way needs
    wj_error port_error;            // why they could not be made
    uint64_t connecting, connected; // the numbers of loads
} wj_server;

// Joins, leaves and rejoins as needed, and keeps the ports, latency and connections those of `graph`, which
// may be NULL. It fails if libjack hangs in leaving or rejoining, or if there has never been a server; then
// with WJ_UNAVAILABLE if PipeWire can stand in.
wj_status wj_server_poll(wj_server *server, const wj_graph *graph, wj_error *error);
// Makes the ports that a graph will need. Call it until it fails or sets `*is_done`.
wj_status wj_server_make_ports(wj_server *server, const wj_graph *graph, bool *is_done, wj_error *error);
// Reports the latency and makes the connections of the graph of this load. Call it until it returns true, and
// keep the graph until then.
bool wj_server_connect(wj_server *server, const wj_graph *graph, uint64_t load);
// Returns false if the server does not answer, and so a thread is left that uses `server`.
bool wj_server_close(wj_server *server);
