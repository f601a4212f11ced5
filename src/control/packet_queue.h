// A bounded queue of packets in the order of their time tags, and the clock of those tags. Control thread.
#pragma once

#include "net/socket.h"

#include <stddef.h>

typedef struct wj_queued_packet {
    struct wj_queued_packet *next;
    wj_peer sender;
    uint64_t time_tag; // its messages with earlier tags have been handled already
    size_t size;
    bool has_immediate_effect; // a dry run found a message that cannot be scheduled
    _Alignas(8) char bytes[];
} wj_queued_packet;

typedef struct wj_packet_queue {
    wj_queued_packet *first, *last;
    size_t bytes;
} wj_packet_queue;

// Copies a packet into the queue, behind those with an earlier or equal tag. Returns false if there is no
// room.
bool wj_packet_queue_add(wj_packet_queue *queue, const wj_peer *sender, uint64_t time_tag, const char *bytes,
                         size_t size);
// Removes the first packet, which the caller frees. Returns NULL if the queue is empty.
wj_queued_packet *wj_packet_queue_pop(wj_packet_queue *queue);
// Puts a packet that was just popped back at the front.
void wj_packet_queue_push_front(wj_packet_queue *queue, wj_queued_packet *packet);
void wj_packet_queue_clear(wj_packet_queue *queue);

// OSC's form of the time of day: seconds since 1900, with 32 bits after the point.
uint64_t wj_time_tag_now(void);
// Converts a time tag to the clock of wj_now_ns.
int64_t wj_time_tag_to_ns(uint64_t time_tag);

// Negative for a tag in the past. The tags that mean "at once", 0 and 1, are far in it.
static inline double wj_seconds_until(uint64_t time_tag, uint64_t now)
{
    return time_tag <= 1 ? -1e9 : (double)(int64_t)(time_tag - now) * 0x1p-32;
}
