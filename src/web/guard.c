#include "web/guard.h"

#include "web/reply.h"
#include "web/sockets.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

void wj_guard_init(wj_web *web, const char *endpoint)
{
    const char *colon = strrchr(endpoint, ':');
    snprintf(web->names[0], sizeof web->names[0], "%.*s", colon ? (int)(colon - endpoint) : 0, endpoint);
    char own[HOST_NAME_MAX + 1] = "";
    if (gethostname(own, sizeof own - 1) != 0)
        return;
    snprintf(web->names[1], sizeof web->names[1], "%s", own);
    snprintf(web->names[2], sizeof web->names[2], "%.*s.local", (int)strcspn(own, "."), own);
}

// An address in numbers involves no name server, so nobody else can have pointed it here.
static bool is_our_host(const wj_web *web, const char *header)
{
    const bool is_ipv6 = header[0] == '[';
    char host[256];
    struct in6_addr address;
    snprintf(host, sizeof host, "%.*s", (int)strcspn(header + is_ipv6, is_ipv6 ? "]" : ":"),
             header + is_ipv6);
    bool is_ours =
        inet_pton(is_ipv6 ? AF_INET6 : AF_INET, host, &address) == 1 || strcasecmp(host, "localhost") == 0;
    for (size_t i = 0; i < sizeof web->names / sizeof *web->names; i++)
        is_ours |= *host && strcasecmp(host, web->names[i]) == 0;
    return is_ours;
}

int wj_guard_check(const wj_web *web, struct mg_connection *connection)
{
    const char *method = mg_get_request_info(connection)->request_method;
    const char *host = mg_get_header(connection, "Host"), *origin = mg_get_header(connection, "Origin");
    wj_peer sender;
    if (!wj_client_address(connection, &sender) || !wj_access_allows(web->host.osc->host.access, &sender))
        return wj_reply_text(connection, 403, "--allow does not name your address");
    if (!host || !is_our_host(web, host))
        return wj_reply_text(connection, 403,
                             "use this machine's address or own name, or the name given to --http");
    if (origin && (strncmp(origin, "http://", 7) != 0 || strcasecmp(origin + 7, host) != 0))
        return wj_reply_text(connection, 403, "pages from other origins may not use warpjack");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return wj_reply_text(connection, 405, "only GET and HEAD are served; send OSC to change a value");
    if (mg_get_request_info(connection)->content_length > 0 || mg_get_header(connection, "Transfer-Encoding"))
        return wj_reply_text(connection, 413, "a request may not have a body");
    return 0;
}
