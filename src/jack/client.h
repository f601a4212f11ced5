// The JACK client. Control thread, unless marked.
#pragma once

#include "engine/live.h"

#include <jack/jack.h>
#include <sys/types.h>

enum { WJ_MAX_PORTS = 2048 };

typedef struct wj_client {
    jack_client_t *jack;
    _Atomic(wj_live *) live; // set last: it publishes the ports to JACK's threads
    size_t inputs, outputs;
    jack_port_t *ports[WJ_MAX_PORTS]; // the inputs, then the outputs
    atomic_uint latency_frames;
    atomic_bool server_is_gone;
    atomic_bool lost_priority; // the first call could not take its real-time priority back

    // The process thread's own.
    float *buffers[WJ_MAX_PORTS];
    pid_t thread_id; // set by the first call
} wj_client;

// Joins a running server under exactly this name. `server` may be NULL.
wj_status wj_jack_join(const char *name, const char *server, jack_client_t **jack, wj_error *error);
// The server's rate and period, if we can run at them.
wj_status wj_jack_format(jack_client_t *jack, wj_format *format, wj_error *error);

// Registers the ports of a joined client and activates it. The first process call then attaches `live`.
wj_status wj_client_start(wj_client *client, wj_live *live, size_t inputs, size_t outputs, wj_error *error);
wj_status wj_client_set_latency(wj_client *client, uint32_t frames, wj_error *error);
// Makes the preset's connections, and warns of those that cannot be made.
void wj_client_connect(wj_client *client, const wj_preset *preset);
// Harmless on a client that is zeroed or closed.
void wj_client_close(wj_client *client);
