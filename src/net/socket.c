#include "net/socket.h"

#include "formats/text.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

wj_status wj_peer_parse(const char *text, int family, wj_peer *peer, wj_error *error)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    char host[256] = "127.0.0.1";
    if (colon) {
        const int brackets = text[0] == '[' && colon[-1] == ']';
        snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * brackets, text + brackets);
    }
    size_t number = 0;
    if (!wj_parse_count(port, strlen(port), 65535, &number))
        return wj_fail(error, WJ_BAD_INPUT, "'%s' is not [HOST:]PORT with a port from 0 to 65535", text);

    struct addrinfo *found = NULL;
    const struct addrinfo hints = {
        .ai_family = family, .ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV | AI_V4MAPPED};
    const int code = getaddrinfo(host, port, &hints, &found);
    if (code != 0 || !found)
        return wj_fail(error, WJ_BAD_INPUT, "cannot find the host '%s': %s", host, gai_strerror(code));
    // Most OSC software speaks only IPv4, so prefer that for a name such as localhost.
    const struct addrinfo *best = found;
    for (const struct addrinfo *each = found; each && best->ai_family != AF_INET; each = each->ai_next)
        best = each->ai_family == AF_INET ? each : best;
    *peer = (wj_peer){.length = best->ai_addrlen};
    memcpy(&peer->address, best->ai_addr, best->ai_addrlen);
    freeaddrinfo(found);
    return WJ_OK;
}

wj_peer_name wj_peer_say(const wj_peer *peer)
{
    char host[64], port[8];
    wj_peer_name name = {"?"};
    if (getnameinfo((const struct sockaddr *)&peer->address, peer->length, host, sizeof host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(name.text, sizeof name.text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    return name;
}

bool wj_peer_equals(const wj_peer *a, const wj_peer *b)
{
    return a->connection_id == b->connection_id && a->length == b->length &&
           memcmp(&a->address, &b->address, a->length) == 0;
}

void wj_peer_get_host(const wj_peer *peer, uint8_t host[16])
{
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
    if (peer->address.ss_family == AF_INET6)
        memcpy(host, &((const struct sockaddr_in6 *)&peer->address)->sin6_addr, 16);
    else
        memcpy(mempcpy(host, mapped, sizeof mapped), &((const struct sockaddr_in *)&peer->address)->sin_addr,
               4);
}

bool wj_peer_is_loopback(const wj_peer *peer)
{
    struct in6_addr host;
    wj_peer_get_host(peer, host.s6_addr);
    return IN6_IS_ADDR_LOOPBACK(&host) || (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

bool wj_peers_share_remote_host(const wj_peer *a, const wj_peer *b)
{
    struct in6_addr host, other;
    wj_peer_get_host(a, host.s6_addr);
    wj_peer_get_host(b, other.s6_addr);
    return !a->connection_id && !b->connection_id && !wj_peer_is_loopback(a) &&
           memcmp(&host, &other, sizeof host) == 0;
}

void wj_peer_set_port(wj_peer *peer, int port)
{
    if (peer->address.ss_family == AF_INET6)
        ((struct sockaddr_in6 *)&peer->address)->sin6_port = htons((uint16_t)port);
    else
        ((struct sockaddr_in *)&peer->address)->sin_port = htons((uint16_t)port);
}

bool wj_peer_is_wildcard(const wj_peer *peer)
{
    struct in6_addr host;
    wj_peer_get_host(peer, host.s6_addr);
    return IN6_IS_ADDR_UNSPECIFIED(&host) || (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr32[3] == INADDR_ANY);
}

wj_peer wj_peer_loopback(int family, int port)
{
    wj_peer peer = {.length = family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in)};
    if (family == AF_INET6)
        *(struct sockaddr_in6 *)&peer.address =
            (struct sockaddr_in6){AF_INET6, .sin6_addr = in6addr_loopback};
    else
        *(struct sockaddr_in *)&peer.address =
            (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    wj_peer_set_port(&peer, port);
    return peer;
}

// A socket can be bound only to an address of this machine, and to a port that is free.
static bool can_bind(const wj_peer *peer)
{
    const int fd = socket(peer->address.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    const bool is_bound = bind(fd, (const struct sockaddr *)&peer->address, peer->length) == 0;
    close(fd);
    return is_bound;
}

void wj_peer_choose_loopback(wj_peer *peer)
{
    if (can_bind(peer))
        *peer = wj_peer_loopback(AF_INET, wj_port_of(peer));
}

bool wj_peer_is_this_machine(wj_peer peer)
{
    wj_peer_set_port(&peer, 0);
    return can_bind(&peer);
}

bool wj_peer_leads_to(const wj_peer *peer, const wj_peer *local)
{
    return wj_peer_equals(peer, local) || (!peer->connection_id && wj_port_of(peer) == wj_port_of(local) &&
                                           wj_peer_is_wildcard(local) && wj_peer_is_this_machine(*peer));
}

// An IPv6 socket may carry IPv4 too, so it needs both options.
static bool enable_bounces(int fd, int family)
{
    const int on = 1;
    return setsockopt(fd, IPPROTO_IP, IP_RECVERR, &on, sizeof on) == 0 &&
           (family != AF_INET6 || setsockopt(fd, IPPROTO_IPV6, IPV6_RECVERR, &on, sizeof on) == 0);
}

bool wj_udp_read_bounce(int fd, wj_peer *peer)
{
    *peer = (wj_peer){.length = sizeof peer->address};
    return fd >= 0 &&
           recvfrom(fd, NULL, 0, MSG_ERRQUEUE, (struct sockaddr *)&peer->address, &peer->length) >= 0;
}

wj_status wj_udp_listen(wj_peer *local, int *fd, wj_error *error)
{
    struct sockaddr *address = (struct sockaddr *)&local->address;
    const int buffer_bytes = 1 << 20; // for bursts; the kernel caps it
    *fd = socket(address->sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd >= 0 && enable_bounces(*fd, address->sa_family) &&
        setsockopt(*fd, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes) == 0 &&
        bind(*fd, address, local->length) == 0 && getsockname(*fd, address, &local->length) == 0)
        return WJ_OK;
    const int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    return wj_fail(error, WJ_FAILED, "cannot listen for OSC on %s: %s", wj_peer_say(local).text,
                   cause == EADDRINUSE ? "the port is in use; choose another with --osc" : strerror(cause));
}
