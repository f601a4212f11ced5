// Reads a WebSocket (RFC 6455). CivetWeb's own reader is not used, because it buffers a frame of up to 2 GB,
// for however long that takes, before it shows us the length.
#pragma once

#include "control/packet.h"
#include "web/websocket_writer.h"

typedef struct wj_websocket_reader {
    int fd;
    wj_websocket_writer *writer; // for pings, pongs and the closing frame
    // The last message.
    bool is_text;
    size_t size;
    _Alignas(8) char bytes[WJ_MAX_PACKET_BYTES];
} wj_websocket_reader;

// Waits for the next message. Returns false when the connection is to end: the client has closed it, gone
// silent, or begun a message that is too long or too slow.
bool wj_websocket_read(wj_websocket_reader *reader);
