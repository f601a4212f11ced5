// Reads an endpoint into a sequencer, and never waits.
#pragma once

#include "net/access.h"
#include "net/endpoint.h"
#include "net/sequencer.h"

// The owner sets the first three fields, and zeroes the rest.
typedef struct wj_incoming {
    wj_endpoint *endpoint;
    wj_access allowed;
    wj_sequencer sequencer;

    char *buffer;           // for a stream without packets
    unsigned empty_packets; // in a row
    int64_t retry_ns;       // when to connect or open again, or 0
    int refusal;            // TCP: the errno of the last attempt to connect, or 0
    int breakage;           // the errno that ended the last stream, or 0
} wj_incoming;

// Takes the endpoint, and goes on where its last reader left the stream.
wj_status wj_incoming_start(wj_incoming *self, wj_error *error);
// Reads a little. Returns WJ_NOT_YET if there was nothing, and WJ_END if the stream has ended. Except on
// standard input, another stream may follow.
wj_status wj_incoming_read(wj_incoming *self, wj_error *error);
// After WJ_NOT_YET: wait for these, and no longer than until `retry_ns`.
void wj_incoming_list_fds(const wj_incoming *self, struct pollfd fds[2]);
// After a start that succeeded.
void wj_incoming_finish(wj_incoming *self);
