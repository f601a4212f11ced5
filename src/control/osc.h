// The OSC server. Control thread.
#pragma once

#include "base/clock.h"
#include "control/access.h"
#include "control/bundle.h"
#include "control/feedback.h"
#include "control/ramps.h"
#include "control/waiting.h"

#include <jansson.h>

// What the server asks of the program around it.
typedef struct wj_osc_host {
    void *context;
    json_t *(*status)(void *context);
    void (*quit)(void *context);
    // If this succeeds, the host later calls wj_osc_answer.
    wj_status (*request)(void *context, const wj_request *request, wj_error *error);
    // Fails if the request names a file that is not there, as seen from this preset, or cues no scene.
    wj_status (*check)(void *context, const wj_preset *preset, const wj_request *request, wj_error *error);
    wj_timed_number *mute, *volume_db;
    const wj_access *access;
} wj_osc_host;

typedef struct wj_osc {
    wj_osc_host host;
    wj_peer local;
    wj_outbox outbox; // its `fd` is the socket, or -1 while the server is off
    wj_graph *graph;  // NULL until the first one plays
    uint64_t loads;   // graphs served
    uint64_t changes; // to values, the mute and the volume
    bool sends_norm;
    wj_ramps ramps;
    int64_t render_ns; // in a render, the time that stands in for the clock's; else 0

    wj_waiting early;  // packets that came before their graph
    wj_waiting timed;  // those whose time has not come
    uint64_t last_tag; // of the last of those that was handled
    int64_t last_due_ns;
    wj_bundle *bundles; // those that wait for their request

    uint64_t received, malformed, denied; // packets
    int64_t readouts_ns, probed_ns, complaints_ns;
    int complaints; // logged in the second since `complaints_ns`
} wj_osc;

// `endpoint` is "[HOST:]PORT" or "off". Whatever the result, the caller closes the server.
wj_status wj_osc_open(wj_osc *osc, const char *endpoint, wj_osc_host host, wj_error *error);
// [any] Looks up the subscribers that a preset names, which may wait for a name server.
wj_status wj_osc_find_subscribers(const wj_osc *osc, const wj_preset *preset, wj_peer_list *found,
                                  wj_error *error);
// These three go with a change of graph. `request` is the one that asked for it; the last two take NULL too.
// Fails if the rest of the request's bundle would be refused by the new graph.
wj_status wj_osc_try_bundle(wj_osc *osc, const wj_request *request, wj_graph *graph, wj_error *error);
// Applies what that bundle has for the old graph.
void wj_osc_end_graph(wj_osc *osc, wj_request *request);
// Starts to serve a graph: tells the subscribers its values, and applies the messages that waited for it.
void wj_osc_serve(wj_osc *osc, wj_graph *graph, const wj_peer_list *subscribers, wj_request *request);

// Handles a packet, from the socket or from a relay's link.
void wj_osc_take(wj_osc *osc, const wj_peer *sender, char *bytes, size_t size);
// How long the caller may wait for the socket, if it would otherwise wait `timeout_ms`.
int wj_osc_shorten_wait(const wj_osc *osc, int timeout_ms);
// Handles the packets that are waiting, and sends the readouts when they are due.
void wj_osc_poll(wj_osc *osc);
// Sets the numbers that are being ramped. wj_osc_poll does it too.
void wj_osc_move_ramps(wj_osc *osc);
// Passes a request on to the host.
wj_status wj_osc_request(wj_osc *osc, wj_request *request, wj_error *error);
// Tells a request's sender that it was done, or why not. A failure is logged too.
void wj_osc_answer(wj_osc *osc, wj_request *request, const wj_error *result);
// The same for a value that a later one has replaced. A fader makes too many of these to log.
void wj_osc_supersede(wj_osc *osc, const wj_request *request);
void wj_osc_close(wj_osc *osc);

// Sends the mute and the volume, and every value if there is a graph. `to` is NULL for all subscribers.
void wj_osc_send_all(wj_osc *osc, const wj_peer *to);

static inline int64_t wj_osc_now_ns(const wj_osc *osc)
{
    return osc->render_ns ? osc->render_ns : wj_now_ns();
}

// For messages to one peer, or to all subscribers if that is NULL. Values need a graph.
static inline wj_feedback wj_osc_feedback(wj_osc *osc, const wj_peer *to)
{
    return (wj_feedback){osc->graph, {&osc->outbox, to}, osc->sends_norm};
}
