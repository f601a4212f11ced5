// The OSC server. Control thread.
#pragma once

#include "control/feedback.h"
#include "control/request.h"

#include <jansson.h>

// What the server asks of the program around it.
typedef struct wj_osc_host {
    void *context;
    json_t *(*status)(void *context);
    void (*quit)(void *context);
    // If this succeeds, the host later calls wj_osc_answer.
    wj_status (*request)(void *context, const wj_request *request, wj_error *error);
    atomic_bool *is_muted;
} wj_osc_host;

typedef struct wj_osc {
    wj_osc_host host;
    wj_peer local;
    wj_feedback feedback; // its `fd` is the socket, or -1 while the server is off
    wj_graph *graph;      // NULL until the first one plays
    uint64_t changes;     // to values and to the mute

    struct wj_early_message *early, **early_end; // those that came before their graph
    wj_peer cue_sender; // what it sends after a cue is meant for the scene, and waits for it
    size_t pending_cues;
    size_t early_bytes;
    int64_t readouts_ns, complaints_ns;
    int complaints; // logged in the second since `complaints_ns`
} wj_osc;

// `endpoint` is "[HOST:]PORT" or "off". Whatever the result, the caller closes the server.
wj_status wj_osc_open(wj_osc *osc, const char *endpoint, wj_osc_host host, wj_error *error);
// [any] Looks up the subscribers that a preset names, which may wait for a name server.
wj_status wj_osc_find_subscribers(const wj_osc *osc, const wj_preset *preset, wj_peer_list *found,
                                  wj_error *error);
// Starts to serve a graph: tells the subscribers its values, and applies the messages that came early.
void wj_osc_serve(wj_osc *osc, wj_graph *graph, const wj_peer_list *subscribers);
// Handles the packets that are waiting, and sends the readouts when they are due.
void wj_osc_poll(wj_osc *osc);
// Tells a request's sender that it was done, or why not. A failure is logged too.
void wj_osc_answer(wj_osc *osc, const wj_request *request, const wj_error *result);
void wj_osc_close(wj_osc *osc);
