// UDP endpoints. We own the socket because liblo's server would listen on every interface.
#pragma once

#include <warpjack/status.h>

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

typedef struct wj_peer {
    struct sockaddr_storage address;
    socklen_t length;
    uint64_t connection_id; // 0 for UDP; else the number that the wj_relay gave its connection
} wj_peer;

typedef struct wj_peer_name {
    char text[80];
} wj_peer_name;

// Reads "[HOST:]PORT"; the host defaults to 127.0.0.1. `family` may be AF_UNSPEC.
wj_status wj_peer_parse(const char *text, int family, wj_peer *peer, wj_error *error);
wj_peer_name wj_peer_say(const wj_peer *peer);
bool wj_peer_equals(const wj_peer *a, const wj_peer *b);
// The peer's address as 16 bytes, with IPv4 mapped into IPv6.
void wj_peer_get_host(const wj_peer *peer, uint8_t host[16]);
bool wj_peer_is_loopback(const wj_peer *peer);
// Whether the two are UDP peers on the same host, and that host is not a loopback address.
bool wj_peers_share_remote_host(const wj_peer *a, const wj_peer *b);
void wj_peer_set_port(wj_peer *peer, int port);
// 127.0.0.1 or ::1.
wj_peer wj_peer_loopback(int family, int port);
// Changes a peer on ::1 to 127.0.0.1, unless a program listens on its port of ::1. A program may send from
// one of the two addresses and listen on the other.
void wj_peer_choose_loopback(wj_peer *peer);
// Whether the peer's address is one of this machine's.
bool wj_peer_is_this_machine(wj_peer peer);
// Whether the peer is 0.0.0.0 or ::, which stand for all of this machine's addresses.
bool wj_peer_is_wildcard(const wj_peer *peer);
// Whether what is sent to `peer` arrives at a socket of ours that is bound to `local`.
bool wj_peer_leads_to(const wj_peer *peer, const wj_peer *local);

// A peer of zeros, which stands for a sender that takes no answers, such as a MIDI control.
static inline bool wj_peer_is_nobody(const wj_peer *peer)
{
    return peer->length == 0 && peer->connection_id == 0;
}

// The port lies at the same place in both families.
static inline int wj_port_of(const wj_peer *peer)
{
    return ntohs(((const struct sockaddr_in *)&peer->address)->sin_port);
}

// Binds a socket that never blocks, and updates `local` with the port that it got.
wj_status wj_udp_listen(wj_peer *local, int *fd, wj_error *error);
// A bounce is the ICMP error that comes back when a datagram cannot be delivered. This reads one, and gives
// the peer that the datagram was for. Returns false if there is none.
bool wj_udp_read_bounce(int fd, wj_peer *peer);
