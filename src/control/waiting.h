// Packets that wait for their time or for their graph, in order, within a bound. Control thread.
#pragma once

#include "control/socket.h"

#include <stddef.h>

typedef struct wj_held_packet {
    struct wj_held_packet *next;
    wj_peer sender;
    uint64_t time_tag; // its messages with earlier tags have been dealt with
    size_t size;
    bool acts_at_once; // it has been tried, and must not be handled long before its time
    _Alignas(8) char bytes[];
} wj_held_packet;

typedef struct wj_waiting {
    wj_held_packet *first, *last;
    size_t bytes;
} wj_waiting;

// Copies a packet in behind those whose tags are no later. Returns false if there is no room.
bool wj_waiting_add(wj_waiting *waiting, const wj_peer *sender, uint64_t time_tag, const char *bytes,
                    size_t size);
// Takes out the first, which the caller frees, or gives NULL.
wj_held_packet *wj_waiting_take(wj_waiting *waiting);
// Makes that the first again.
void wj_waiting_put_back(wj_waiting *waiting, wj_held_packet *packet);
void wj_waiting_clear(wj_waiting *waiting);

// OSC's form of the time of day: seconds since 1900, with 32 bits after the point.
uint64_t wj_time_tag_now(void);
// The same instant by wj_now_ns.
int64_t wj_time_tag_to_ns(uint64_t time_tag);

// Negative for a tag in the past. The tags that mean "at once", 0 and 1, are far in it.
static inline double wj_seconds_until(uint64_t time_tag, uint64_t now)
{
    return time_tag <= 1 ? -1e9 : (double)(int64_t)(time_tag - now) * 0x1p-32;
}
