// Finds the sockets of CivetWeb's connections in /proc/self/fd. CivetWeb still owns and closes them.
//
// Its API (version 1.15) gives out no descriptor, and has no substitute for the three uses that we have:
// - Reading a WebSocket with limits. The data callback can refuse a frame only after all of it is buffered,
//   and mg_read gives nothing once the connection is a WebSocket.
// - Dropping a slow client from its writer's thread. A callback's return value acts only when the client
//   sends, and mg_close_connection is only for connections that the program opened as a client.
// - Stopping at once. mg_stop waits for threads that check its flag only every two seconds, however
//   short request_timeout_ms and websocket_timeout_ms are.
#pragma once

#include "net/socket.h"

#include <civetweb.h>

// [http] Gives the client's address and port.
bool wj_client_address(const struct mg_connection *connection, wj_peer *sender);
// [http] The socket between our `port` and `client`, or -1. Call it on that connection's own thread.
int wj_find_socket(int port, const wj_peer *client);
// Shuts down every socket on a port, which wakes the threads that mg_stop waits for.
void wj_shut_down_sockets(int port);
