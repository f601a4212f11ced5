// Writes a WebSocket from a buffer, on a thread of its own, so that no sender waits for a slow client.
#pragma once

#include <civetweb.h>
#include <stddef.h>

typedef struct wj_websocket_writer wj_websocket_writer;

// `fd` is the connection's socket. Returns NULL if there is no memory or thread for the writer.
wj_websocket_writer *wj_websocket_writer_start(struct mg_connection *connection, int fd);
// [any] Queues a frame, and never waits for the client. A client that falls too far behind is disconnected,
// since it would otherwise go on showing stale values.
void wj_websocket_send(wj_websocket_writer *writer, int opcode, const char *bytes, size_t size);
// Writes what is left, unless a write times out, and frees the writer.
void wj_websocket_writer_end(wj_websocket_writer *writer);
