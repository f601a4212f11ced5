// What is on its way to one WebSocket, and the thread that writes it, so that no sender waits for a client.
#pragma once

#include <civetweb.h>
#include <stddef.h>

typedef struct wj_outflow wj_outflow;

// `fd` is the connection's socket. NULL if there is no memory or thread for it.
wj_outflow *wj_outflow_start(struct mg_connection *connection, int fd);
// [any] Never waits for the client. One that falls too far behind is disconnected, since it would otherwise
// go on showing values that no longer hold.
void wj_outflow_send(wj_outflow *outflow, int opcode, const char *bytes, size_t size);
// Writes what is left, unless a write times out, and frees it.
void wj_outflow_end(wj_outflow *outflow);
