// The JACK client of `measure`. In each *take* it plays a sweep into one port, and records all that it
// listens to. Whatever ends a take early, the sweep fades out.
#pragma once

#include "dsp/deconvolve.h"
#include "jack/client.h"

enum { WJ_MAX_SWEPT_PORTS = 256 };
enum { WJ_SWEEPER_PATIENCE_S = 30 }; // after which a server counts as frozen

typedef struct wj_swept_ports {
    const char *names[WJ_MAX_SWEPT_PORTS]; // of the others' ports
    size_t count;
    jack_port_t *own[WJ_MAX_SWEPT_PORTS];
    size_t registered;
} wj_swept_ports;

// Zeroed, but for the ports' names and counts.
typedef struct wj_sweeper {
    wj_swept_ports played, heard;
    wj_format format; // on joining

    // The caller sets these before the first take.
    wj_sweep sweep;
    wj_sweep_timing timing;
    float *recording;        // [heard][frame]
    const atomic_bool *stop; // ends a take

    jack_client_t *jack;
    atomic_bool is_taking; // while it is set, the next four are the process thread's
    size_t port, position;
    double time_s, stopped_s; // since the sweep began, and since it began to fade out early
    wj_xrun_gauge xrun_gauge;
    atomic_uint cycles, period;
    atomic_bool is_spoilt, has_new_format, is_freewheeling, is_forgotten, server_is_gone;
    bool server_is_frozen;
} wj_sweeper;

// Joins the server and connects the ports, in silence. Whatever the result, the caller closes it. Opening and
// closing wait for the server's answer, which a frozen one never gives.
wj_status wj_sweeper_open(wj_sweeper *self, const char *name, const char *server, wj_error *error);
// Returns when the port is silent again. Unless `stop` was set, `recording` is then whole or `*is_spoilt`.
wj_status wj_sweeper_take(wj_sweeper *self, size_t port, bool *is_spoilt, wj_error *error);
void wj_sweeper_close(wj_sweeper *self);
