#include "control/outbox.h"

static void send_bytes(const wj_outbox *outbox, const wj_peer *to, const char *bytes, size_t size)
{
    if (to->link)
        outbox->relay.send(outbox->relay.context, to, NULL, bytes, size);
    else
        (void)sendto(outbox->fd, bytes, size, MSG_DONTWAIT, (const struct sockaddr *)&to->address,
                     to->length);
}

// On loopback, one host may be any number of programs.
static bool is_same_surface(const struct wj_subscriber *subscriber, const wj_peer *sender)
{
    return wj_peer_equals(sender, &subscriber->peer) || wj_peer_equals(sender, &subscriber->source) ||
           wj_peers_share_remote_host(sender, &subscriber->peer);
}

void wj_send(wj_audience to, const char *address, lo_message message)
{
    const wj_outbox *outbox = to.outbox;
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
        if (!to.spared || !is_same_surface(each, to.spared))
            send_bytes(outbox, &each->peer, bytes, size);
    if (outbox->relay.has_listeners)
        outbox->relay.send(outbox->relay.context, NULL, to.spared, bytes, size);
}

void wj_send_text(wj_audience to, const char *address, const char *first, const char *second)
{
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add_string(message, first) == 0 &&
        (!second || lo_message_add_string(message, second) == 0))
        wj_send(to, address, message);
    lo_message_free(message);
}

void wj_send_switch(wj_audience to, const char *address, bool is_on)
{
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add_int32(message, is_on) == 0)
        wj_send(to, address, message);
    lo_message_free(message);
}

void wj_send_number(wj_audience to, const char *address, double number)
{
    lo_message message = lo_message_new();
    if (!message)
        return;
    if (lo_message_add_float(message, (float)number) == 0)
        wj_send(to, address, message);
    lo_message_free(message);
}

static size_t find(const wj_outbox *outbox, const wj_peer *peer)
{
    size_t index = 0;
    while (index < outbox->count && !wj_peer_equals(&outbox->subscribers[index].peer, peer))
        index++;
    return index;
}

wj_status wj_outbox_subscribe(wj_outbox *outbox, const wj_peer *peer, const wj_peer *source, wj_error *error)
{
    const size_t index = find(outbox, peer);
    if (index == WJ_MAX_SUBSCRIBERS)
        return wj_fail(error, WJ_BAD_INPUT, "there are already %d subscribers, which is the limit",
                       WJ_MAX_SUBSCRIBERS);
    if (source || index == outbox->count)
        outbox->subscribers[index] = (struct wj_subscriber){*peer, source ? *source : *peer};
    outbox->count += index == outbox->count;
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
