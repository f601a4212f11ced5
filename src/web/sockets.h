// The sockets of CivetWeb's connections. It does not give them out, so they are found among the process's
// files. It still closes them itself.
#pragma once

#include "control/socket.h"

#include <civetweb.h>

// [http] Gives the client's address and port.
bool wj_find_sender(const struct mg_connection *connection, wj_peer *sender);
// [the connection's thread] The socket that leads from a port to `client`, or -1.
int wj_find_socket(int port, const wj_peer *client);
// Shuts down every socket on a port. CivetWeb's threads look at their stop flag only every two seconds,
// unless a socket wakes them.
void wj_hang_up(int port);
