// The WebSockets: OSC in both directions, and OSCQuery's LISTEN and IGNORE.
#pragma once

#include "control/osc.h"
#include "web/work_queue.h"

#include <civetweb.h>

enum { WJ_MAX_WEBSOCKETS = 16 };

// The open WebSockets. The list and `last_id` belong to the control thread.
typedef struct wj_websockets {
    wj_work_queue *queue;
    wj_osc *osc;
    atomic_size_t count; // includes connections whose handshake is not finished
    struct wj_websocket *first;
    uint64_t last_id;
} wj_websockets;

// Also makes the WebSockets the OSC server's relay.
void wj_websockets_init(wj_websockets *websockets, wj_work_queue *queue, wj_osc *osc);
void wj_websockets_set_handlers(wj_websockets *websockets, struct mg_context *context);
void wj_websockets_broadcast(const wj_websockets *websockets, const char *text);
// Empties the list. Call it before the work queue closes: from then on, a connection's thread frees its
// WebSocket without removing it from the list.
void wj_websockets_detach(wj_websockets *websockets);
// [http] Frees a connection's WebSocket, if it has one.
void wj_websockets_release(const struct mg_connection *connection);
