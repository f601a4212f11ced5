#include "web/links.h"

#include "web/inflow.h"
#include "web/reply.h"
#include "web/sockets.h"
#include "web/topics.h"

#include <stdlib.h>
#include <string.h>

// It belongs to its connection's thread, and is lent to the control thread from `join` until `leave`.
typedef struct wj_link {
    struct wj_link *next;
    wj_links *links;
    wj_peer peer;
    wj_outflow *outflow;
    wj_topics topics;
    wj_inflow inflow;
} wj_link;

static void count_listeners(wj_links *links)
{
    bool *has_listeners = &links->osc->outbox.relay.has_listeners;
    *has_listeners = false;
    for (const wj_link *link = links->first; link; link = link->next)
        *has_listeners |= link->topics.count > 0;
}

// One who listens to a single channel hears of it when all are set at once.
static void send_parts(const wj_link *link, const char *address)
{
    wj_osc *osc = link->links->osc;
    size_t first = 0;
    const size_t count = wj_topics_below(&link->topics, address, &first);
    for (size_t i = first; osc->graph && i < first + count; i++) {
        const char *part = link->topics.addresses[i];
        wj_target target;
        wj_error passed_over;
        if (wj_preset_resolve(osc->graph->preset, part + 1, &target, &passed_over) == WJ_OK && target.is_part)
            wj_feedback_send_value(wj_osc_feedback(osc, &link->peer), part, &target, NULL, &passed_over);
    }
}

static void relay(void *context, const wj_peer *to, const wj_peer *spared, const char *bytes, size_t size)
{
    const wj_links *links = context;
    const char *address = bytes;
    for (const wj_link *link = links->first; link; link = link->next) {
        const bool is_spared = spared && spared->link == link->peer.link;
        if (to ? to->link == link->peer.link : !is_spared && wj_topics_cover(&link->topics, address))
            wj_outflow_send(link->outflow, MG_WEBSOCKET_OPCODE_BINARY, bytes, size);
        if (!to)
            send_parts(link, address);
    }
}

static void join(void *argument)
{
    wj_link *link = argument;
    link->peer.link = ++link->links->last_id;
    link->next = link->links->first;
    link->links->first = link;
}

static void leave(void *argument)
{
    wj_link *link = argument, **place = &link->links->first;
    while (*place && *place != link)
        place = &(*place)->next;
    if (*place)
        *place = link->next;
    wj_outbox_unsubscribe(&link->links->osc->outbox, &link->peer);
    count_listeners(link->links);
}

static wj_status obey(wj_link *link, const char *command, const char *address, wj_error *error)
{
    if (command && address && strcmp(command, "LISTEN") == 0)
        return wj_topics_add(&link->topics, address, error);
    if (!command || !address || strcmp(command, "IGNORE") != 0)
        return wj_fail(error, WJ_BAD_INPUT, "a text must be JSON, with COMMAND (LISTEN or IGNORE) and DATA");
    wj_topics_remove(&link->topics, address);
    return WJ_OK;
}

static void take(void *argument)
{
    wj_link *link = argument;
    wj_osc *osc = link->links->osc;
    wj_inflow *message = &link->inflow;
    if (!message->is_text) {
        wj_osc_take(osc, &link->peer, message->bytes, message->size);
        return;
    }
    json_t *json = json_loadb(message->bytes, message->size, 0, NULL);
    wj_error error;
    if (obey(link, json_string_value(json_object_get(json, "COMMAND")),
             json_string_value(json_object_get(json, "DATA")), &error) != WJ_OK)
        wj_send_text(wj_osc_feedback(osc, &link->peer).to, "/host/error", "/", error.message);
    json_decref(json);
    count_listeners(link->links);
}

// Returns 0 to accept.
static int on_connect(const struct mg_connection *connection, void *context)
{
    wj_links *links = context;
    wj_link *link = links->count++ < WJ_MAX_LINKS ? calloc(1, sizeof *link) : NULL;
    if (!link) {
        links->count--;
        return wj_reply_text((struct mg_connection *)connection, 503, "too many WebSockets are open");
    }
    link->links = links;
    mg_set_user_connection_data(connection, link);
    link->inflow.fd = wj_find_sender(connection, &link->peer)
                          ? wj_find_socket(mg_get_request_info(connection)->server_port, &link->peer)
                          : -1;
    return link->inflow.fd >= 0 ? 0
                                : wj_reply_text((struct mg_connection *)connection, 500,
                                                "cannot find the connection's socket in /proc/self/fd");
}

// Serves the WebSocket until it ends.
static void on_ready(struct mg_connection *connection, void *context)
{
    const wj_links *links = context;
    wj_link *link = mg_get_user_connection_data(connection);
    link->outflow = link->inflow.outflow = wj_outflow_start(connection, link->inflow.fd);
    bool is_open = link->outflow && wj_desk_ask(links->desk, join, link);
    while (is_open)
        is_open = wj_inflow_read(&link->inflow) && wj_desk_ask(links->desk, take, link);
}

void wj_links_release(const struct mg_connection *connection)
{
    wj_link *link = mg_get_user_connection_data(connection);
    if (!link)
        return;
    mg_set_user_connection_data(connection, NULL);
    wj_desk_ask(link->links->desk, leave, link);
    if (link->outflow)
        wj_outflow_end(link->outflow);
    wj_topics_clear(&link->topics);
    link->links->count--;
    free(link);
}

static void on_close(const struct mg_connection *connection, void *context)
{
    (void)context;
    wj_links_release(connection);
}

void wj_links_init(wj_links *links, wj_desk *desk, wj_osc *osc)
{
    *links = (wj_links){desk, osc};
    osc->outbox.relay = (wj_relay){links, relay};
}

void wj_links_serve(wj_links *links, struct mg_context *context)
{
    mg_set_websocket_handler(context, "/", on_connect, on_ready, NULL, on_close, links);
}

void wj_links_tell_all(const wj_links *links, const char *text)
{
    for (const wj_link *link = links->first; link; link = link->next)
        wj_outflow_send(link->outflow, MG_WEBSOCKET_OPCODE_TEXT, text, strlen(text));
}

void wj_links_detach(wj_links *links)
{
    links->first = NULL;
    count_listeners(links);
}
