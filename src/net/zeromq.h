// ZeroMQ's publisher and subscriber. One thread at a time may use each.
#pragma once

#include "net/socket.h"

#include <poll.h>

// A TCP connection that has been silent for this long is probed, since its other end may have lost power.
enum { WJ_KEEPALIVE_S = 5 };

typedef struct wj_zeromq wj_zeromq;

typedef struct wj_publishing {
    int queue;       // so many messages may wait for one subscriber
    bool is_patient; // a full queue holds the publisher up; otherwise that subscriber misses messages
} wj_publishing;

// Fails, and names the package, if this build has no ZeroMQ. Call it before any of the others.
wj_status wj_zeromq_check(wj_error *error);
// Harmless on NULL. A publisher first waits a few seconds for its last messages to go out.
void wj_zeromq_close(wj_zeromq *self);

// Connects whenever the publisher is there. Close `*made` even if it fails.
wj_status wj_zeromq_subscribe(const wj_peer *publisher, wj_zeromq **made, wj_error *error);
// Gives the last part of the next message, which lasts until the next call. Otherwise it returns WJ_END once
// the publisher has gone, or WJ_NOT_YET. Only after that is it of use to poll.
wj_status wj_zeromq_receive(wj_zeromq *self, const char **data, size_t *bytes, wj_error *error);
void wj_zeromq_list_fds(const wj_zeromq *self, struct pollfd fds[2]);

// Serves subscribers on a socket that is listening at `local`. Close `*made` even if it fails.
wj_status wj_zeromq_publish(int fd, const wj_peer *local, wj_publishing publishing, wj_zeromq **made,
                            wj_error *error);
// Whether anyone has ever subscribed. It waits so long for the first.
bool wj_zeromq_has_had_subscriber(wj_zeromq *self, double seconds);
// Sends a message of two parts.
wj_status wj_zeromq_send(wj_zeromq *self, const char *text, const void *data, size_t bytes, wj_error *error);
