// Reads the packets that come to a UDP port, in batches and in their order of arrival.
//
// Linux lets an ordinary user's socket hold 2 ms of a gigabit, and a thread often waits longer than that for
// a core. So where one socket is too small, several share the port. The kernel deals the packets out by their
// sequence numbers, and their times of arrival put them back in order.
#pragma once

#include "net/socket.h"

#include <stddef.h>

enum { WJ_UDP_BUFFER_BYTES = 32 << 20 }; // what it aims for

typedef struct wj_udp_reader wj_udp_reader;

typedef struct wj_datagram {
    const char *data;
    size_t bytes;
    const wj_peer *sender;
    uint32_t dropped; // just before it, for want of room; that is known only of packets that are not numbered
} wj_datagram;

// `fd` is bound to `local`, and stays the caller's. Close `*reader` even if it fails.
wj_status wj_udp_reader_open(int fd, const wj_peer *local, wj_udp_reader **reader, wj_error *error);
// Harmless on NULL.
void wj_udp_reader_close(wj_udp_reader *self);
// Says whether packets start with a little-endian sequence number. Only then can they use all the sockets.
wj_status wj_udp_reader_expect(wj_udp_reader *self, bool are_numbered, wj_error *error);
// What the kernel can hold of such packets.
size_t wj_udp_reader_room(const wj_udp_reader *self);
bool wj_udp_reader_shares_port(const wj_udp_reader *self);

// Reads a batch. Returns WJ_NOT_YET if there is no packet, and only then is it of use to poll the descriptor.
wj_status wj_udp_reader_fill(wj_udp_reader *self, wj_error *error);
int wj_udp_reader_fd(const wj_udp_reader *self);
// Gives the next packet, which lasts until the next fill. Returns false if it is time for that.
bool wj_udp_reader_take(wj_udp_reader *self, wj_datagram *packet);
