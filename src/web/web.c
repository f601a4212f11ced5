#include "web/web.h"

#include "base/message.h"
#include "formats/file.h"
#include "web/assets.h"
#include "web/curves.h"
#include "web/guard.h"
#include "web/picture.h"
#include "web/query.h"
#include "web/reply.h"
#include "web/rig.h"
#include "web/sockets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// An open WebSocket occupies a thread, so there are twice as many threads as WJ_MAX_WEBSOCKETS.
// clang-format off
static const char *const settings[] = {
    "num_threads", "32",
    "request_timeout_ms", "5000",
    "enable_auth_domain_check", "no",
    "tcp_nodelay", "1",
};
// clang-format on
enum { SETTING_COUNT = sizeof settings / sizeof *settings };

static int reply_asset(struct mg_connection *connection, const wj_asset *asset)
{
    const char *type = wj_has_extension(asset->name, ".js")    ? "text/javascript; charset=utf-8"
                       : wj_has_extension(asset->name, ".css") ? "text/css; charset=utf-8"
                       : wj_has_extension(asset->name, ".svg") ? "image/svg+xml"
                                                               : "text/html; charset=utf-8";
    return wj_reply(connection, 200, type, asset->bytes, asset->size);
}

// Some HTTP libraries, such as Java's, ask for text/html by default. Only a browser that opens a page names
// XHTML too. Sec-Fetch-Mode would not do, since it is not sent to another machine over plain HTTP.
static bool is_from_browser(const struct mg_connection *connection)
{
    const char *accepted = mg_get_header(connection, "Accept");
    return accepted && strstr(accepted, "text/html") && strstr(accepted, "application/xhtml+xml");
}

// The server's own paths have a dot in their first part. A node's name cannot, so they hide no OSC address.
static int on_request(struct mg_connection *connection, void *context)
{
    const struct mg_request_info *request = mg_get_request_info(connection);
    const char *path = request->local_uri, *query = request->query_string ? request->query_string : "";
    if (strcmp(query, "HTML") == 0 || (strcmp(path, "/") == 0 && !*query && is_from_browser(connection)))
        path = "/index.html";
    for (const wj_asset *asset = wj_assets; asset->name; asset++)
        if (path[0] == '/' && strcmp(path + 1, asset->name) == 0)
            return reply_asset(connection, asset);
    if (strcmp(path, "/rig.json") == 0)
        return wj_reply_rig(context, connection);
    if (strcmp(path, "/status.json") == 0)
        return wj_reply_status(context, connection);
    if (strcmp(path, "/picture.bin") == 0)
        return wj_reply_picture(context, connection, query);
    if (strcmp(path, "/response.json") == 0)
        return wj_reply_curves(context, connection, query);
    return wj_reply_query(context, connection, path, query);
}

// Every request comes here first, a WebSocket's too. Keep-alive is turned off so that CivetWeb reads nothing
// more: it would otherwise drain a body of any length, or run its own WebSocket reader after ours.
static int on_begin(struct mg_connection *connection)
{
    mg_disable_connection_keep_alive(connection);
    return wj_guard_check(mg_get_user_context_data(connection), connection);
}

static wj_status refuse_endpoint(const wj_peer *local, const char *cause, wj_error *error)
{
    return wj_fail(error, WJ_FAILED, "cannot listen for HTTP on %s: %s", wj_peer_say(local).text, cause);
}

// CivetWeb does not tell why it could not listen, so we try it first.
static wj_status try_endpoint(const wj_peer *local, wj_error *error)
{
    if (local->address.ss_family == AF_INET6 && !mg_check_feature(MG_FEATURES_IPV6))
        return refuse_endpoint(local, "this system's CivetWeb was built without IPv6", error);
    if (!mg_check_feature(MG_FEATURES_WEBSOCKET))
        return refuse_endpoint(local, "this system's CivetWeb was built without WebSockets", error);
    const int fd = socket(local->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_free = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                         bind(fd, (const struct sockaddr *)&local->address, local->length) == 0;
    const char *cause =
        errno == EADDRINUSE ? "the port is in use; choose another with --http" : strerror(errno);
    if (fd >= 0)
        close(fd);
    return is_free ? WJ_OK : refuse_endpoint(local, cause, error);
}

// There is no `document_root`, so CivetWeb serves no file.
static wj_status start(wj_web *web, wj_peer *local, wj_error *error)
{
    const wj_peer_name name = wj_peer_say(local);
    const char *options[2 + SETTING_COUNT + 1] = {"listening_ports", name.text};
    memcpy(options + 2, settings, sizeof settings);
    struct mg_server_port port;
    // A handshake that fails half way calls no WebSocket handler, so `connection_close` frees its WebSocket.
    web->context =
        mg_start(&(struct mg_callbacks){.begin_request = on_begin, .connection_close = wj_websockets_release},
                 web, options);
    if (!web->context || mg_get_server_ports(web->context, 1, &port) != 1)
        return refuse_endpoint(local, "CivetWeb did not start", error);
    mg_set_request_handler(web->context, "/", on_request, web);
    wj_websockets_set_handlers(&web->websockets, web->context);
    wj_peer_set_port(local, port.port);
    web->local = *local;
    return WJ_OK;
}

wj_status wj_web_open(const char *endpoint, wj_web_host host, wj_web **opened, wj_error *error)
{
    wj_peer local;
    if (wj_peer_parse(endpoint, AF_UNSPEC, &local, error) != WJ_OK)
        return wj_within(error, "--http");
    WJ_TRY(try_endpoint(&local, error));
    wj_web *web = *opened = calloc(1, sizeof *web);
    if (!web)
        return wj_out_of_memory(error);
    web->host = host;
    web->models_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    mg_init_library(0);
    wj_guard_init(web, endpoint);
    wj_websockets_init(&web->websockets, &web->queue, host.osc);
    WJ_TRY(wj_work_queue_open(&web->queue, error));
    web->viewer = host.live->engine->viewer = wj_viewer_new();
    if (!web->viewer)
        return wj_out_of_memory(error);
    WJ_TRY(start(web, &local, error));
    wj_log("the page and OSCQuery are at http://%s/", wj_peer_say(&local).text);
    return WJ_OK;
}

const wj_peer *wj_web_address(const wj_web *web)
{
    return web ? &web->local : NULL;
}

int wj_web_fd(const wj_web *web)
{
    return web ? web->queue.fd : -1;
}

void wj_web_poll(wj_web *web)
{
    if (!web)
        return;
    if (web->loads != web->host.osc->loads)
        wj_websockets_broadcast(&web->websockets, "{\"COMMAND\": \"PATH_CHANGED\", \"DATA\": \"/\"}");
    web->loads = web->host.osc->loads;
    wj_recent_timing_update(&web->recent, &web->host.live->stats);
    wj_work_queue_run(&web->queue);
}

void wj_web_close(wj_web *web)
{
    if (!web)
        return;
    wj_websockets_detach(&web->websockets);
    wj_work_queue_close(&web->queue);
}

void wj_web_free(wj_web *web)
{
    if (!web)
        return;
    if (web->context) {
        wj_shut_down_sockets(wj_port_of(&web->local));
        mg_stop(web->context);
    }
    mg_exit_library();
    wj_model_cache_clear(&web->models);
    web->host.live->engine->viewer = NULL;
    wj_viewer_free(web->viewer);
    if (web->queue.fd >= 0)
        close(web->queue.fd);
    free(web);
}
