// Who hears us over OSC: the sender of a message, and the subscribers. Control thread.
#pragma once

#include "control/packet.h"

enum { WJ_MAX_SUBSCRIBERS = 32 };

typedef struct wj_peer_list {
    wj_peer peers[WJ_MAX_SUBSCRIBERS];
    size_t count;
} wj_peer_list;

// Carries packets over connections other than UDP.
typedef struct wj_relay {
    void *context;
    // `to` is a peer with a link, or NULL for whoever listens to this address, other than `spared`. It does
    // not block.
    void (*send)(void *context, const wj_peer *to, const wj_peer *spared, const char *bytes, size_t size);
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
        int64_t refused_ns; // when a message to it last came back, or 0
    } subscribers[WJ_MAX_SUBSCRIBERS];
    size_t count;
} wj_outbox;

// One peer, or if `peer` is NULL every subscriber but the surface that `spared` belongs to, which may be NULL
// too.
typedef struct wj_audience {
    wj_outbox *outbox;
    const wj_peer *peer, *spared;
} wj_audience;

static inline bool wj_audience_is_empty(wj_audience to)
{
    return !to.peer && to.outbox->count == 0 && !to.outbox->relay.has_listeners;
}

// These never wait. As ever with UDP, a message that cannot go is lost.
void wj_send(wj_audience to, const char *address, lo_message message);
// `second` may be NULL.
void wj_send_text(wj_audience to, const char *address, const char *first, const char *second);
void wj_send_switch(wj_audience to, const char *address, bool is_on);
void wj_send_number(wj_audience to, const char *address, double number);

// Notes which messages have come back as undeliverable, and returns whether any has.
bool wj_outbox_take_refusals(wj_outbox *outbox, int fd);

// `source` is NULL for one that a preset names. When every place is taken, it gets that of another subscriber
// whose port is unreachable. Until then those stay, since a program that restarts expects to hear from us
// again.
wj_status wj_outbox_subscribe(wj_outbox *outbox, const wj_peer *peer, const wj_peer *source, wj_error *error);
// Returns whether the peer was a subscriber.
bool wj_outbox_unsubscribe(wj_outbox *outbox, const wj_peer *peer);
