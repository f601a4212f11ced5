// Messages between the control thread and one node of the frame lane, in either direction.
#pragma once

#include "base/ring.h"

#include <warpjack/plugin.h>

enum { WJ_MAX_WAITING_MESSAGES = 1 << 14 };

typedef struct wj_node_message {
    size_t row;
    double numbers[WJ_MAX_MESSAGE_FIELDS];
} wj_node_message;

// Returns false if too many are waiting.
static inline bool wj_node_message_push(wj_ring *ring, size_t row, const double *numbers, size_t count)
{
    wj_node_message message = {row};
    if (wj_ring_room(ring) < sizeof message)
        return false;
    for (size_t i = 0; i < count; i++)
        message.numbers[i] = numbers[i];
    wj_ring_put(ring, 0, &message, sizeof message);
    wj_ring_commit(ring, sizeof message);
    return true;
}

// Returns false if there is none.
static inline bool wj_node_message_pop(wj_ring *ring, wj_node_message *message)
{
    const bool has_one = wj_ring_held(ring) > 0;
    if (has_one)
        wj_ring_take(ring, message, sizeof *message);
    return has_one;
}
