// The state of the OSC server, and the operations on it that several of the files above it share. Control
// thread.
#pragma once

#include "base/clock.h"
#include "control/deferred.h"
#include "control/feedback.h"
#include "control/learnt.h"
#include "control/packet_queue.h"
#include "control/ramp_list.h"
#include "net/access.h"

#include <jansson.h>

// What the server asks of the program around it.
typedef struct wj_osc_host {
    void *context;
    json_t *(*status)(void *context);
    void (*quit)(void *context);
    // If this succeeds, the host later calls wj_osc_answer.
    wj_status (*request)(void *context, const wj_request *request, wj_error *error);
    // Checks a request without starting it. Fails if it names a file that is missing, relative to this
    // preset, or if it is a go with no scene prepared.
    wj_status (*check)(void *context, const wj_preset *preset, const wj_request *request, wj_error *error);
    wj_timed_number *mute, *volume_db;
    const wj_access *access;
    wj_learnt *learnt; // NULL in a render
    // Hears of each key or message of a node that a dry run would set, ramp or send. May be NULL.
    void (*foresee)(void *context, const wj_target *target);
} wj_osc_host;

// A /host/learn that waits for its control.
typedef struct wj_learning {
    char to[WJ_MAX_ADDRESS_LENGTH + 1]; // empty if there is none
    wj_midi_role role;                  // of a controller for it
    wj_peer sender;
    int64_t since_ns;
    bool has_complained;     // of a control that the preset maps
    wj_midi_control watched; // it has moved, and what it sends next will show its kind
    int64_t watched_ns;      // since when, or 0
} wj_learning;

typedef struct wj_osc {
    wj_osc_host host;
    wj_peer local;
    wj_outbox outbox; // its `fd` is the socket, or -1 while the server is off
    wj_graph *graph;  // NULL until the first one plays
    uint64_t loads;   // counts the graphs that have been served
    uint64_t changes; // counts the changes to values, the mute, the volume and the learnt controls
    bool sends_norm;
    wj_ramps ramps;
    wj_learning learning;
    json_t *adm_memory; // by address, the values of ADM-OSC that no key holds; or NULL
    int64_t render_ns;  // in a render, the time that stands in for the clock's; else 0

    wj_packet_queue awaiting_graph; // packets that came before their graph
    wj_packet_queue awaiting_time;  // packets whose time tag lies ahead
    uint64_t last_tag;              // of the last packet that left `awaiting_time`
    int64_t last_due_ns;
    wj_deferred_bundle *deferred; // a list of the bundles that wait for their request

    uint64_t received, malformed, denied; // packets
    int64_t readouts_ns, probed_ns, refusals_since_ns;
    int refusals_logged; // in the second since `refusals_since_ns`
} wj_osc;

// Passes a request on to the host.
wj_status wj_osc_request(wj_osc *osc, wj_request *request, wj_error *error);
// Sends the mute and the volume, and every value if there is a graph. `to` is NULL for all subscribers.
void wj_osc_send_all(wj_osc *osc, const wj_peer *to);
// If the list of subscribers is full, sends each a message, to find out which of them are gone.
void wj_osc_probe_subscribers(wj_osc *osc);
// Whether what is sent to `peer` would come back to this server.
bool wj_osc_is_own_port(const wj_osc *osc, const wj_peer *peer);

static inline int64_t wj_osc_now_ns(const wj_osc *osc)
{
    return osc->render_ns ? osc->render_ns : wj_now_ns();
}

// Feedback to one peer, or to all subscribers if that is NULL. Sending a node's values needs a graph.
static inline wj_feedback wj_osc_feedback(wj_osc *osc, const wj_peer *to)
{
    return (wj_feedback){osc->graph, {&osc->outbox, to}, osc->sends_norm, osc->host.volume_db->latest};
}
