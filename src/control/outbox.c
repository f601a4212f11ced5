#include "control/outbox.h"

#include "base/clock.h"

enum { SEND_TRIES = 3 };
static const double gone_for_s = 5; // after a bounce; other machines limit how often they send one

static size_t find(const wj_outbox *outbox, const wj_peer *peer)
{
    size_t index = 0;
    while (index < outbox->count && !wj_peer_equals(&outbox->subscribers[index].peer, peer))
        index++;
    return index;
}

bool wj_outbox_read_bounces(wj_outbox *outbox, int fd)
{
    bool any = false;
    for (wj_peer peer; wj_udp_read_bounce(fd, &peer); any = true) {
        const size_t index = find(outbox, &peer);
        if (index < outbox->count)
            outbox->subscribers[index].bounced_ns = wj_now_ns();
    }
    return any;
}

// A socket reports a bounce by failing its next send, even one to another peer, so a failed send is retried.
static void send_bytes(wj_outbox *outbox, const wj_peer *to, const char *bytes, size_t size)
{
    if (wj_peer_is_nobody(to))
        return;
    if (to->connection_id) {
        outbox->relay.send(outbox->relay.context, to, NULL, bytes, size);
        return;
    }
    const int fd = to->address.ss_family == AF_INET6 && outbox->ipv6_fd >= 0 ? outbox->ipv6_fd : outbox->fd;
    for (int i = 0; i < SEND_TRIES; i++)
        if (sendto(fd, bytes, size, MSG_DONTWAIT, (const struct sockaddr *)&to->address, to->length) >= 0 ||
            !wj_outbox_read_bounces(outbox, fd))
            return;
}

// A remote host counts as one surface, whatever its port. On loopback the port must match, since many
// programs share that address.
static bool is_same_surface(const struct wj_subscriber *subscriber, const wj_peer *sender)
{
    return wj_peer_equals(sender, &subscriber->peer) || wj_peer_equals(sender, &subscriber->source) ||
           wj_peers_share_remote_host(sender, &subscriber->peer);
}

void wj_send(wj_recipients to, const char *address, lo_message message)
{
    wj_outbox *outbox = to.outbox;
    char bytes[WJ_MAX_PACKET_BYTES];
    size_t size = 0;
    if (lo_message_length(message, address) > sizeof bytes ||
        !lo_message_serialise(message, address, bytes, &size))
        return;
    if (to.peer) {
        send_bytes(outbox, to.peer, bytes, size);
        return;
    }
    for (const struct wj_subscriber *each = outbox->subscribers; each < outbox->subscribers + outbox->count;
         each++)
        if (!to.except || !is_same_surface(each, to.except))
            send_bytes(outbox, &each->peer, bytes, size);
    if (outbox->relay.has_listeners)
        outbox->relay.send(outbox->relay.context, NULL, to.except, bytes, size);
}

void wj_send_text(wj_recipients to, const char *address, const char *first, const char *second)
{
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add_string(message, first) == 0 &&
        (!second || lo_message_add_string(message, second) == 0))
        wj_send(to, address, message);
    lo_message_free(message);
}

void wj_send_switch(wj_recipients to, const char *address, bool is_on)
{
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add_int32(message, is_on) == 0)
        wj_send(to, address, message);
    lo_message_free(message);
}

void wj_send_number(wj_recipients to, const char *address, double number)
{
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add_float(message, (float)number) == 0)
        wj_send(to, address, message);
    lo_message_free(message);
}

static void drop_one_that_is_gone(wj_outbox *outbox)
{
    wj_outbox_read_bounces(outbox, outbox->fd);
    wj_outbox_read_bounces(outbox, outbox->ipv6_fd);
    struct wj_subscriber *gone = NULL;
    for (struct wj_subscriber *each = outbox->subscribers; each < outbox->subscribers + outbox->count; each++)
        if (!each->is_in_preset && each->bounced_ns && wj_seconds_since(each->bounced_ns) < gone_for_s &&
            (!gone || each->bounced_ns > gone->bounced_ns))
            gone = each;
    if (gone)
        *gone = outbox->subscribers[--outbox->count];
}

wj_status wj_outbox_subscribe(wj_outbox *outbox, const wj_peer *peer, const wj_peer *source, wj_error *error)
{
    if (find(outbox, peer) == WJ_MAX_SUBSCRIBERS)
        drop_one_that_is_gone(outbox);
    const size_t index = find(outbox, peer);
    if (index == WJ_MAX_SUBSCRIBERS)
        return wj_fail(error, WJ_BAD_INPUT, "there are already %d subscribers, which is the limit",
                       WJ_MAX_SUBSCRIBERS);
    struct wj_subscriber *subscriber = &outbox->subscribers[index];
    if (index == outbox->count) {
        *subscriber = (struct wj_subscriber){*peer, *peer};
        outbox->count++;
    }
    if (source)
        subscriber->source = *source;
    subscriber->is_in_preset |= !source;
    subscriber->bounced_ns = 0;
    return WJ_OK;
}

bool wj_outbox_unsubscribe(wj_outbox *outbox, const wj_peer *peer)
{
    const size_t index = find(outbox, peer);
    if (index == outbox->count)
        return false;
    outbox->subscribers[index] = outbox->subscribers[--outbox->count];
    return true;
}
