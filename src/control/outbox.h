// Sending OSC: to one peer, or to the subscribers. Control thread.
#pragma once

#include "control/packet.h"

enum { WJ_MAX_SUBSCRIBERS = 32 };

typedef struct wj_peer_list {
    wj_peer peers[WJ_MAX_SUBSCRIBERS];
    size_t count;
} wj_peer_list;

// Carries packets over connections other than UDP. The HTTP server's WebSockets are the only relay.
typedef struct wj_relay {
    void *context;
    // `to` is a peer with a connection, or NULL for all that listen to the packet's address, other than
    // `except`. It does not block.
    void (*send)(void *context, const wj_peer *to, const wj_peer *except, const char *bytes, size_t size);
    bool has_listeners;
} wj_relay;

typedef struct wj_outbox {
    int fd;      // or -1
    int ipv6_fd; // on ::1, beside an `fd` for IPv4; or -1
    wj_relay relay;
    struct wj_subscriber {
        wj_peer peer;
        wj_peer source; // where it subscribed from: a surface sends from one port and listens on another
        bool is_in_preset;
        int64_t bounced_ns; // when a message to it last bounced, or 0
    } subscribers[WJ_MAX_SUBSCRIBERS];
    size_t count;
} wj_outbox;

// One peer, or all subscribers if `peer` is NULL. The subscriber that `except` belongs to is then left out,
// unless that is NULL too.
typedef struct wj_recipients {
    wj_outbox *outbox;
    const wj_peer *peer, *except;
} wj_recipients;

static inline bool wj_recipients_are_none(wj_recipients to)
{
    return !to.peer && to.outbox->count == 0 && !to.outbox->relay.has_listeners;
}

// These never wait. As ever with UDP, a message that cannot go is lost.
void wj_send(wj_recipients to, const char *address, lo_message message);
// `second` may be NULL.
void wj_send_text(wj_recipients to, const char *address, const char *first, const char *second);
void wj_send_switch(wj_recipients to, const char *address, bool is_on);
void wj_send_number(wj_recipients to, const char *address, double number);

// Reads a socket's bounces, and marks the subscribers that caused them. Returns whether there were any.
bool wj_outbox_read_bounces(wj_outbox *outbox, int fd);

// `source` is NULL for a subscriber that a preset names. If the list is full, the new subscriber replaces one
// whose messages bounce. Those are not dropped sooner, since a program that restarts expects to hear from us
// again.
wj_status wj_outbox_subscribe(wj_outbox *outbox, const wj_peer *peer, const wj_peer *source, wj_error *error);
// Returns whether the peer was a subscriber.
bool wj_outbox_unsubscribe(wj_outbox *outbox, const wj_peer *peer);
