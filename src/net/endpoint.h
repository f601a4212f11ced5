// The sockets and pipes of `receive` and `send`. A node is built while the one that it replaces still runs,
// so the two share the endpoint of their URL, and take turns to use it. That way a load keeps the port, the
// connection, the subscribers and the place in the stream.
#pragma once

#include "net/assembler.h"
#include "net/udp_reader.h"
#include "net/url.h"
#include "net/zeromq.h"

#include <stdatomic.h>

typedef struct wj_endpoint {
    struct wj_endpoint *next;
    unsigned references;
    atomic_bool is_taken;
    bool publishes;
    wj_url url; // with the port that it got, where we listen
    int fd;     // -1 while TCP has no connection, and for ZeroMQ's subscriber
    wj_udp_reader *udp;
    wj_zeromq *zeromq;
    int queue; // a publisher's, in messages

    // Whoever has taken it keeps these.
    uint64_t position; // in the stream
    wj_leftover leftover;
    bool is_connecting; // TCP
    bool has_hung_up;   // a FIFO
} wj_endpoint;

// [loader] Binds or opens it, unless that has been done. `publishing` is NULL, but for ZeroMQ's publisher.
wj_status wj_endpoint_open(const wj_url *url, const wj_publishing *publishing, wj_endpoint **endpoint,
                           wj_error *error);
// [loader] Harmless on NULL.
void wj_endpoint_close(wj_endpoint *endpoint);

// Makes the caller its only reader, until `wj_endpoint_leave`.
wj_status wj_endpoint_take(wj_endpoint *endpoint, wj_error *error);

static inline void wj_endpoint_leave(wj_endpoint *endpoint)
{
    endpoint->is_taken = false;
}

// [the thread that sends] ZeroMQ counts messages, and cannot safely shorten a queue that is in use. So this
// makes a new publisher on the same socket, and the subscribers connect again by themselves.
wj_status wj_endpoint_publish_anew(wj_endpoint *self, wj_publishing publishing, wj_error *error);

// Opens the FIFO anew. Otherwise it would poll as hung up until its next writer comes.
wj_status wj_endpoint_open_fifo(wj_endpoint *self, wj_error *error);
