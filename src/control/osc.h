// The OSC server: what each address means. Control thread.
#pragma once

#include "control/feedback.h"

#include <jansson.h>

// What the server asks of the program around it.
typedef struct wj_osc_host {
    void *context;
    json_t *(*status)(void *context);
    void (*quit)(void *context);
} wj_osc_host;

typedef struct wj_osc {
    wj_osc_host host;
    wj_peer local;
    wj_feedback feedback; // its `fd` is the socket, or -1 while the server is off
    wj_graph *graph;      // NULL until the first one plays

    struct wj_early_message *early, **early_end; // those that came before the graph
    size_t early_bytes;
    int64_t readouts_ns, complaints_ns;
    int complaints; // logged in the second since `complaints_ns`
} wj_osc;

// `endpoint` is "[HOST:]PORT" or "off". Whatever the result, the caller closes the server.
wj_status wj_osc_open(wj_osc *osc, const char *endpoint, wj_osc_host host, wj_error *error);
// Adds the subscribers that a preset names.
wj_status wj_osc_add_subscribers(wj_osc *osc, const wj_preset *preset, wj_error *error);
// Starts to serve a graph: tells the subscribers its values, and applies the messages that came early.
void wj_osc_serve(wj_osc *osc, wj_graph *graph);
// Handles the packets that are waiting, and sends the readouts when they are due.
void wj_osc_poll(wj_osc *osc);
void wj_osc_close(wj_osc *osc);
