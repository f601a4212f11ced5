#include "web/websockets.h"

#include "web/listen_set.h"
#include "web/reply.h"
#include "web/sockets.h"
#include "web/websocket_reader.h"

#include <stdlib.h>
#include <string.h>

// One client's WebSocket. Its connection's thread owns it, and the control thread may use it from
// `add_client` until `remove_client`.
typedef struct wj_websocket {
    struct wj_websocket *next;
    wj_websockets *websockets;
    wj_peer peer;
    wj_websocket_writer *writer;
    wj_listen_set listens_to;
    wj_websocket_reader reader;
} wj_websocket;

static void update_has_listeners(wj_websockets *websockets)
{
    bool *has_listeners = &websockets->osc->outbox.relay.has_listeners;
    *has_listeners = false;
    for (const wj_websocket *client = websockets->first; client; client = client->next)
        *has_listeners |= client->listens_to.count > 0;
}

// When all channels of a key are set at once, this tells a client that listens to single channels.
static void send_parts(const wj_websocket *client, const char *address)
{
    wj_osc *osc = client->websockets->osc;
    size_t first = 0;
    const size_t count = wj_listen_set_below(&client->listens_to, address, &first);
    for (size_t i = first; osc->graph && i < first + count; i++) {
        const char *part = client->listens_to.addresses[i];
        wj_target target;
        wj_error ignored;
        if (wj_preset_resolve(osc->graph->preset, part + 1, &target, &ignored) == WJ_OK && target.is_part)
            (void)wj_feedback_send_value(wj_osc_feedback(osc, &client->peer), part, &target, NULL, &ignored);
    }
}

static void relay(void *context, const wj_peer *to, const wj_peer *except, const char *bytes, size_t size)
{
    const wj_websockets *websockets = context;
    const char *address = bytes;
    for (const wj_websocket *client = websockets->first; client; client = client->next) {
        const bool is_excepted = except && except->connection_id == client->peer.connection_id;
        if (to ? to->connection_id == client->peer.connection_id
               : !is_excepted && wj_listen_set_covers(&client->listens_to, address))
            wj_websocket_send(client->writer, MG_WEBSOCKET_OPCODE_BINARY, bytes, size);
        if (!to)
            send_parts(client, address);
    }
}

static void add_client(void *argument)
{
    wj_websocket *client = argument;
    client->peer.connection_id = ++client->websockets->last_id;
    client->next = client->websockets->first;
    client->websockets->first = client;
}

static void remove_client(void *argument)
{
    wj_websocket *client = argument, **place = &client->websockets->first;
    while (*place && *place != client)
        place = &(*place)->next;
    if (*place)
        *place = client->next;
    wj_outbox_unsubscribe(&client->websockets->osc->outbox, &client->peer);
    update_has_listeners(client->websockets);
}

static wj_status handle_command(wj_websocket *client, const char *command, const char *address,
                                wj_error *error)
{
    if (command && address && strcmp(command, "LISTEN") == 0)
        return wj_listen_set_add(&client->listens_to, address, error);
    if (!command || !address || strcmp(command, "IGNORE") != 0)
        return wj_fail(error, WJ_BAD_INPUT, "a text must be JSON, with COMMAND (LISTEN or IGNORE) and DATA");
    wj_listen_set_remove(&client->listens_to, address);
    return WJ_OK;
}

static void handle_message(void *argument)
{
    wj_websocket *client = argument;
    wj_osc *osc = client->websockets->osc;
    wj_websocket_reader *message = &client->reader;
    if (!message->is_text) {
        wj_osc_take(osc, &client->peer, message->bytes, message->size);
        return;
    }
    json_t *json = json_loadb(message->bytes, message->size, 0, NULL);
    wj_error error;
    if (handle_command(client, json_string_value(json_object_get(json, "COMMAND")),
                       json_string_value(json_object_get(json, "DATA")), &error) != WJ_OK)
        wj_send_text(wj_osc_feedback(osc, &client->peer).to, "/host/error", "/", error.message);
    json_decref(json);
    update_has_listeners(client->websockets);
}

// Returns 0 to accept.
static int on_connect(const struct mg_connection *connection, void *context)
{
    wj_websockets *websockets = context;
    wj_websocket *client = websockets->count++ < WJ_MAX_WEBSOCKETS ? calloc(1, sizeof *client) : NULL;
    if (!client) {
        websockets->count--;
        return wj_reply_text((struct mg_connection *)connection, 503, "too many WebSockets are open");
    }
    client->websockets = websockets;
    mg_set_user_connection_data(connection, client);
    client->reader.fd = wj_client_address(connection, &client->peer)
                            ? wj_find_socket(mg_get_request_info(connection)->server_port, &client->peer)
                            : -1;
    return client->reader.fd >= 0 ? 0
                                  : wj_reply_text((struct mg_connection *)connection, 500,
                                                  "cannot find the connection's socket in /proc/self/fd");
}

// Serves the WebSocket until it ends.
static void on_ready(struct mg_connection *connection, void *context)
{
    const wj_websockets *websockets = context;
    wj_websocket *client = mg_get_user_connection_data(connection);
    client->writer = client->reader.writer = wj_websocket_writer_start(connection, client->reader.fd);
    bool is_open = client->writer && wj_work_queue_submit_and_wait(websockets->queue, add_client, client);
    while (is_open)
        is_open = wj_websocket_read(&client->reader) &&
                  wj_work_queue_submit_and_wait(websockets->queue, handle_message, client);
}

void wj_websockets_release(const struct mg_connection *connection)
{
    wj_websocket *client = mg_get_user_connection_data(connection);
    if (!client)
        return;
    mg_set_user_connection_data(connection, NULL);
    wj_work_queue_submit_and_wait(client->websockets->queue, remove_client, client);
    if (client->writer)
        wj_websocket_writer_end(client->writer);
    wj_listen_set_clear(&client->listens_to);
    client->websockets->count--;
    free(client);
}

static void on_close(const struct mg_connection *connection, void *context)
{
    (void)context;
    wj_websockets_release(connection);
}

void wj_websockets_init(wj_websockets *websockets, wj_work_queue *queue, wj_osc *osc)
{
    *websockets = (wj_websockets){queue, osc};
    osc->outbox.relay = (wj_relay){websockets, relay};
}

void wj_websockets_set_handlers(wj_websockets *websockets, struct mg_context *context)
{
    mg_set_websocket_handler(context, "/", on_connect, on_ready, NULL, on_close, websockets);
}

void wj_websockets_broadcast(const wj_websockets *websockets, const char *text)
{
    for (const wj_websocket *client = websockets->first; client; client = client->next)
        wj_websocket_send(client->writer, MG_WEBSOCKET_OPCODE_TEXT, text, strlen(text));
}

void wj_websockets_detach(wj_websockets *websockets)
{
    websockets->first = NULL;
    update_has_listeners(websockets);
}
