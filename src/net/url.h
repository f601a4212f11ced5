// Where a stream comes from, or goes to.
#pragma once

#include "net/socket.h"

#include <limits.h>

typedef enum wj_scheme { WJ_UDP, WJ_TCP, WJ_ZMQ, WJ_FIFO, WJ_STANDARD_INPUT } wj_scheme;

typedef struct wj_url {
    wj_scheme scheme;
    wj_peer peer;        // of the first three
    char text[PATH_MAX]; // with the host as a number; of a FIFO, its real path
} wj_url;

// Reads udp://HOST:PORT, the same with tcp or zmq, "-", or the path of a FIFO. An empty host is loopback, and
// `*` stands for every interface.
wj_status wj_url_parse(const char *text, wj_url *url, wj_error *error);
// Brings `text` up to date with `peer`.
void wj_url_name(wj_url *url);
