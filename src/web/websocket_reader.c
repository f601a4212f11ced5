#include "web/websocket_reader.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

enum {
    TIMEOUT_MS = 5000, // between pings, and for the rest of a message
    MAX_UNANSWERED_PINGS = 5,
    MAX_FRAMES = 4096, // in one message, since empty frames would never reach the limit on its size
};

// A frame's first two bytes.
enum { IS_FINAL = 0x80, OPCODE_BITS = 0x0f, IS_CONTROL = 0x08 };
enum { IS_MASKED = 0x80, LENGTH_BITS = 0x7f, MAX_SHORT_LENGTH = 125, LENGTH_IN_2_BYTES, LENGTH_IN_8_BYTES };

enum { NORMAL_CLOSURE = 1000, PROTOCOL_ERROR = 1002, TOO_BIG = 1009 };

typedef struct frame {
    int opcode;
    bool is_final;
    uint64_t length;
    unsigned char mask[4];
} frame;

static int64_t new_deadline_ns(void)
{
    return wj_now_ns() + TIMEOUT_MS * WJ_NS_PER_MS;
}

// An error on the socket counts as input, which the next read reports.
static bool await_input(int fd, int64_t deadline_ns)
{
    int ready = 0;
    do {
        const int64_t left_ms = (deadline_ns - wj_now_ns()) / WJ_NS_PER_MS;
        ready = left_ms > 0 ? poll(&(struct pollfd){fd, POLLIN}, 1, (int)left_ms) : 0;
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static bool read_bytes(int fd, void *bytes, size_t size, int64_t deadline_ns)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            await_input(fd, deadline_ns) ? recv(fd, (char *)bytes + done, size - done, 0) : 0;
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool read_header(int fd, frame *next, int64_t deadline_ns)
{
    unsigned char start[2], digits[8];
    if (!read_bytes(fd, start, sizeof start, deadline_ns))
        return false;
    const unsigned length = start[1] & LENGTH_BITS;
    const size_t digit_count = length == LENGTH_IN_8_BYTES ? 8 : length == LENGTH_IN_2_BYTES ? 2 : 0;
    *next = (frame){start[0] & OPCODE_BITS, start[0] & IS_FINAL, digit_count ? 0 : length};
    if (!read_bytes(fd, digits, digit_count, deadline_ns))
        return false;
    for (size_t i = 0; i < digit_count; i++)
        next->length = next->length << 8 | digits[i];
    return !(start[1] & IS_MASKED) || read_bytes(fd, next->mask, sizeof next->mask, deadline_ns);
}

static bool read_payload(int fd, const frame *next, char *payload, int64_t deadline_ns)
{
    if (!read_bytes(fd, payload, next->length, deadline_ns))
        return false;
    for (size_t i = 0; i < next->length; i++)
        payload[i] = (char)(payload[i] ^ next->mask[i % sizeof next->mask]);
    return true;
}

// Sends a closing frame. Returns false, for the caller to pass on.
static bool close_with(const wj_websocket_reader *self, int code)
{
    const char payload[] = {(char)(code >> 8), (char)code};
    wj_websocket_send(self->writer, MG_WEBSOCKET_OPCODE_CONNECTION_CLOSE, payload, sizeof payload);
    return false;
}

static bool handle_control_frame(const wj_websocket_reader *self, const frame *next, int64_t deadline_ns)
{
    char payload[MAX_SHORT_LENGTH];
    if (next->length > sizeof payload)
        return close_with(self, PROTOCOL_ERROR);
    if (!read_payload(self->fd, next, payload, deadline_ns))
        return false;
    if (next->opcode == MG_WEBSOCKET_OPCODE_PING)
        wj_websocket_send(self->writer, MG_WEBSOCKET_OPCODE_PONG, payload, next->length);
    return next->opcode != MG_WEBSOCKET_OPCODE_CONNECTION_CLOSE || close_with(self, NORMAL_CLOSURE);
}

// A quiet client is pinged, since one that has left the network would otherwise use up a WebSocket for ever.
static bool await_frame(const wj_websocket_reader *self)
{
    for (int pings = 0; !await_input(self->fd, new_deadline_ns()); pings++) {
        if (pings == MAX_UNANSWERED_PINGS)
            return false;
        wj_websocket_send(self->writer, MG_WEBSOCKET_OPCODE_PING, "", 0);
    }
    return true;
}

bool wj_websocket_read(wj_websocket_reader *reader)
{
    int64_t deadline_ns = 0;
    reader->size = 0;
    // Control frames may come before a message, and between its frames.
    for (size_t count = 0; count < MAX_FRAMES;) {
        const bool has_begun = count > 0;
        if (!has_begun && !await_frame(reader))
            return false;
        deadline_ns = has_begun ? deadline_ns : new_deadline_ns();
        frame next;
        if (!read_header(reader->fd, &next, deadline_ns))
            return false;
        if (next.opcode & IS_CONTROL) {
            if (!handle_control_frame(reader, &next, deadline_ns))
                return false;
            continue;
        }
        if (next.opcode > MG_WEBSOCKET_OPCODE_BINARY ||
            has_begun != (next.opcode == MG_WEBSOCKET_OPCODE_CONTINUATION))
            return close_with(reader, PROTOCOL_ERROR);
        if (next.length > sizeof reader->bytes - reader->size)
            break;
        if (!read_payload(reader->fd, &next, reader->bytes + reader->size, deadline_ns))
            return false;
        reader->is_text = has_begun ? reader->is_text : next.opcode == MG_WEBSOCKET_OPCODE_TEXT;
        reader->size += next.length;
        if (next.is_final)
            return true;
        count++;
    }
    return close_with(reader, TOO_BIG);
}
