#include "control/waiting.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_BYTES = 1 << 20 };

bool wj_waiting_add(wj_waiting *waiting, const wj_peer *sender, uint64_t time_tag, const char *bytes,
                    size_t size)
{
    wj_held_packet *packet =
        waiting->bytes + sizeof *packet + size <= MAX_BYTES ? malloc(sizeof *packet + size) : NULL;
    if (!packet)
        return false;
    wj_held_packet **link =
        waiting->last && waiting->last->time_tag <= time_tag ? &waiting->last->next : &waiting->first;
    while (*link && (*link)->time_tag <= time_tag)
        link = &(*link)->next;
    *packet = (wj_held_packet){*link, *sender, time_tag, size};
    memcpy(packet->bytes, bytes, size);
    *link = packet;
    waiting->last = packet->next ? waiting->last : packet;
    waiting->bytes += sizeof *packet + size;
    return true;
}

wj_held_packet *wj_waiting_take(wj_waiting *waiting)
{
    wj_held_packet *packet = waiting->first;
    if (packet) {
        waiting->first = packet->next;
        waiting->last = packet->next ? waiting->last : NULL;
        waiting->bytes -= sizeof *packet + packet->size;
    }
    return packet;
}

void wj_waiting_put_back(wj_waiting *waiting, wj_held_packet *packet)
{
    packet->next = waiting->first;
    waiting->first = packet;
    waiting->last = packet->next ? waiting->last : packet;
    waiting->bytes += sizeof *packet + packet->size;
}

void wj_waiting_clear(wj_waiting *waiting)
{
    while (waiting->first)
        free(wj_waiting_take(waiting));
}

uint64_t wj_time_tag_now(void)
{
    static const uint64_t from_1900_to_1970_s = 2208988800;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((uint64_t)now.tv_sec + from_1900_to_1970_s) << 32 | ((uint64_t)now.tv_nsec << 32) / 1000000000;
}

int64_t wj_time_tag_to_ns(uint64_t time_tag)
{
    enum { MOST_APART_NS = 2000, TRIES = 4 };
    // A pause of this thread between its readings of the two clocks would shift the result.
    for (int tries = 1;; tries++) {
        const int64_t before_ns = wj_now_ns();
        const double ahead_s = wj_seconds_until(time_tag, wj_time_tag_now());
        if (wj_now_ns() - before_ns <= MOST_APART_NS || tries == TRIES)
            return before_ns + (int64_t)(ahead_s * WJ_NS_PER_S);
    }
}
