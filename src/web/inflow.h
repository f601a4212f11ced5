// Reading a WebSocket (RFC 6455). CivetWeb's own reader takes in a frame of up to 2 GB, for however long that
// takes, before it shows us the length.
#pragma once

#include "control/packet.h"
#include "web/outflow.h"

typedef struct wj_inflow {
    int fd;
    wj_outflow *outflow; // for pings, pongs and the closing frame
    // The last message.
    bool is_text;
    size_t size;
    _Alignas(8) char bytes[WJ_MAX_PACKET_BYTES];
} wj_inflow;

// Waits for the next message. Returns false when the connection is to end: the client has closed it, gone
// silent, or begun a message that is too long or too slow.
bool wj_inflow_read(wj_inflow *inflow);
