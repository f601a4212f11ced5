// Stays with the JACK server through its late start, its death and its return. Control thread.
#pragma once

#include "jack/patchbay.h"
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
    int first_thread_id;
} wj_server;

// Joins, leaves and rejoins as needed, and keeps the ports, latency and connections those of `graph`, which
// may be NULL. It fails only if there has never been a server, and with WJ_END if PipeWire can stand in.
wj_status wj_server_tend(wj_server *server, const wj_graph *graph, wj_error *error);
// Makes the ports that a graph will need.
wj_status wj_server_make_ports(wj_server *server, const wj_graph *graph, wj_error *error);
// Reports the latency and makes the connections of a graph that has begun to play.
void wj_server_present(wj_server *server, const wj_graph *graph);
void wj_server_close(wj_server *server);
