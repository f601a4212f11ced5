#include "control/packet_queue.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_BYTES = 1 << 20 };

bool wj_packet_queue_add(wj_packet_queue *queue, const wj_peer *sender, uint64_t time_tag, const char *bytes,
                         size_t size)
{
    wj_queued_packet *packet =
        queue->bytes + sizeof *packet + size <= MAX_BYTES ? malloc(sizeof *packet + size) : NULL;
    if (!packet)
        return false;
    wj_queued_packet **link =
        queue->last && queue->last->time_tag <= time_tag ? &queue->last->next : &queue->first;
    while (*link && (*link)->time_tag <= time_tag)
        link = &(*link)->next;
    *packet = (wj_queued_packet){*link, *sender, time_tag, size};
    memcpy(packet->bytes, bytes, size);
    *link = packet;
    queue->last = packet->next ? queue->last : packet;
    queue->bytes += sizeof *packet + size;
    return true;
}

wj_queued_packet *wj_packet_queue_pop(wj_packet_queue *queue)
{
    wj_queued_packet *packet = queue->first;
    if (packet) {
        queue->first = packet->next;
        queue->last = packet->next ? queue->last : NULL;
        queue->bytes -= sizeof *packet + packet->size;
    }
    return packet;
}

void wj_packet_queue_push_front(wj_packet_queue *queue, wj_queued_packet *packet)
{
    packet->next = queue->first;
    queue->first = packet;
    queue->last = packet->next ? queue->last : packet;
    queue->bytes += sizeof *packet + packet->size;
}

void wj_packet_queue_clear(wj_packet_queue *queue)
{
    while (queue->first)
        free(wj_packet_queue_pop(queue));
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
    enum { MAX_APART_NS = 2000, TRIES = 4 };
    // A pause of this thread between its readings of the two clocks would shift the result.
    for (int tries = 1;; tries++) {
        const int64_t before_ns = wj_now_ns();
        const double ahead_s = wj_seconds_until(time_tag, wj_time_tag_now());
        if (wj_now_ns() - before_ns <= MAX_APART_NS || tries == TRIES)
            return before_ns + (int64_t)(ahead_s * WJ_NS_PER_S);
    }
}
