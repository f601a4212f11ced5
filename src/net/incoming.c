#include "net/incoming.h"

#include "base/clock.h"
#include "base/message.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIPE_READ_BYTES = 1 << 20, RETRY_MS = 200 };
enum { EMPTY_PACKETS_AT_END = 3 }; // as GNU Radio sends them

static wj_status cannot_read(const wj_incoming *self, wj_error *error)
{
    return errno == EAGAIN || errno == EINTR
               ? WJ_NOT_YET
               : wj_fail(error, WJ_FAILED, "cannot read %s: %s", self->endpoint->url.text, strerror(errno));
}

static wj_status prepare(wj_incoming *self, wj_error *error)
{
    if (self->endpoint->udp)
        return wj_udp_reader_expect(self->endpoint->udp, self->sequencer.header != WJ_HEADER_NONE, error);
    self->buffer = malloc(PIPE_READ_BYTES);
    return self->buffer ? WJ_OK : wj_out_of_memory(error);
}

wj_status wj_incoming_start(wj_incoming *self, wj_error *error)
{
    WJ_TRY(wj_endpoint_take(self->endpoint, error));
    self->sequencer.next = self->endpoint->position;
    self->sequencer.assembler->leftover = &self->endpoint->leftover;
    self->sequencer.can_lose_end = self->endpoint->udp;
    const wj_status status = prepare(self, error);
    if (status != WJ_OK)
        wj_endpoint_leave(self->endpoint);
    return status;
}

// Returns whether the packet ends the stream.
static bool take_packet(wj_incoming *self, const wj_datagram *packet, int64_t now_ns)
{
    wj_sequencer *sequencer = &self->sequencer;
    wj_sequencer_skip(sequencer, packet->dropped);
    if (!wj_access_allows(&self->allowed, packet->sender)) {
        sequencer->counts.denied++;
        return false;
    }
    if (packet->bytes == 0 && sequencer->header != WJ_HEADER_DCA1000) {
        self->empty_packets = (self->empty_packets + 1) % EMPTY_PACKETS_AT_END;
        return self->empty_packets == 0 && (sequencer->is_in_stream || sequencer->strays.count > 0);
    }
    sequencer->counts.malformed += self->empty_packets;
    self->empty_packets = 0;
    wj_sequencer_put(sequencer, packet->data, packet->bytes, now_ns);
    return false;
}

static wj_status read_packets(wj_incoming *self, wj_error *error)
{
    wj_datagram packet;
    WJ_TRY(wj_udp_reader_fill(self->endpoint->udp, error));
    for (const int64_t now_ns = wj_now_ns(); wj_udp_reader_take(self->endpoint->udp, &packet);)
        if (take_packet(self, &packet, now_ns))
            return WJ_END;
    return WJ_OK;
}

static wj_status read_message(wj_incoming *self, wj_error *error)
{
    wj_sequencer *sequencer = &self->sequencer;
    const char *data = NULL;
    size_t bytes = 0;
    const wj_status status = wj_zeromq_receive(self->endpoint->zeromq, &data, &bytes, error);
    if (status != WJ_OK)
        return status == WJ_END && !sequencer->is_in_stream ? WJ_OK : status;
    uint64_t tags = 0;
    const size_t skipped = sequencer->header == WJ_HEADER_NONE && wj_header_count_tags(data, bytes, &tags)
                               ? WJ_TAG_HEADER_BYTES
                               : 0;
    if (skipped > 0 && tags > 0) // nothing says how long they are
        return wj_fail(
            error, WJ_BAD_INPUT,
            "a message from %s has GNU Radio's tags before its samples; turn 'Pass Tags' off in its sink",
            self->endpoint->url.text);
    if (bytes > skipped)
        wj_sequencer_put(sequencer, data + skipped, bytes - skipped, wj_now_ns());
    return WJ_OK;
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){fd, events}, 1, 0) > 0;
}

static wj_status read_bytes(wj_incoming *self, wj_error *error)
{
    const ssize_t bytes = read(self->endpoint->fd, self->buffer, PIPE_READ_BYTES);
    if (bytes <= 0)
        return bytes == 0 ? WJ_END : cannot_read(self, error);
    wj_sequencer_put(&self->sequencer, self->buffer, (size_t)bytes, 0);
    return WJ_OK;
}

static void retry_later(wj_incoming *self)
{
    self->retry_ns = wj_now_ns() + RETRY_MS * WJ_NS_PER_MS;
}

// Until its first writer comes, a FIFO reads as ended, but does not poll so.
static wj_status read_fifo(wj_incoming *self, wj_error *error)
{
    wj_endpoint *endpoint = self->endpoint;
    if (endpoint->has_hung_up)
        WJ_TRY(wj_endpoint_open_fifo(endpoint, error));
    if (!self->sequencer.is_in_stream && !is_ready(endpoint->fd, POLLIN))
        return WJ_NOT_YET;
    const wj_status status = read_bytes(self, error);
    endpoint->has_hung_up = status == WJ_END;
    if (status == WJ_END && !self->sequencer.is_in_stream) // a pipe without a name stays hung up
        retry_later(self);
    return status;
}

static void disconnect(wj_incoming *self)
{
    if (self->endpoint->fd >= 0)
        close(self->endpoint->fd);
    self->endpoint->fd = -1;
    retry_later(self);
}

// Returns 0, EINPROGRESS or why it failed.
static int begin_connecting(wj_endpoint *endpoint)
{
    const wj_peer *peer = &endpoint->url.peer;
    const int on = 1, idle_s = WJ_KEEPALIVE_S;
    const int fd = endpoint->fd =
        socket(peer->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) == 0 &&
                   setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof idle_s) == 0 &&
                   setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &on, sizeof on) == 0 &&
                   connect(fd, (const struct sockaddr *)&peer->address, peer->length) == 0
               ? 0
               : errno;
}

// The same. Sooner or later, Linux connects a socket that keeps trying a free local port to itself.
static int finish_connecting(const wj_endpoint *endpoint)
{
    wj_peer local = {.length = sizeof local.address};
    int cause = 0;
    if (!is_ready(endpoint->fd, POLLOUT))
        return EINPROGRESS;
    if (getsockopt(endpoint->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) != 0 ||
        getsockname(endpoint->fd, (struct sockaddr *)&local.address, &local.length) != 0)
        return errno;
    return wj_peer_equals(&local, &endpoint->url.peer) ? ECONNREFUSED : cause;
}

static wj_status read_connection(wj_incoming *self)
{
    wj_endpoint *endpoint = self->endpoint;
    if (endpoint->fd < 0 || endpoint->is_connecting) {
        int cause = endpoint->fd < 0 ? begin_connecting(endpoint) : 0;
        cause = cause == 0 || cause == EINPROGRESS ? finish_connecting(endpoint) : cause;
        endpoint->is_connecting = cause == EINPROGRESS;
        if (cause != EINPROGRESS)
            self->refusal = cause;
        if (cause != EINPROGRESS && cause != 0)
            disconnect(self);
        return cause == 0 ? WJ_OK : WJ_NOT_YET;
    }
    const wj_status status = read_bytes(self, &(wj_error){0});
    if (status == WJ_OK || status == WJ_NOT_YET)
        return status;
    self->breakage = status == WJ_END ? 0 : errno;
    disconnect(self);
    return WJ_END;
}

wj_status wj_incoming_read(wj_incoming *self, wj_error *error)
{
    if (self->retry_ns && wj_now_ns() < self->retry_ns)
        return WJ_NOT_YET;
    self->retry_ns = 0;
    switch (self->endpoint->url.scheme) {
    case WJ_UDP:
        return read_packets(self, error);
    case WJ_TCP:
        return read_connection(self);
    case WJ_ZMQ:
        return read_message(self, error);
    case WJ_FIFO:
        return read_fifo(self, error);
    default: // other programs may share standard input, so it has to stay blocking
        return is_ready(self->endpoint->fd, POLLIN) ? read_bytes(self, error) : WJ_NOT_YET;
    }
}

void wj_incoming_list_fds(const wj_incoming *self, struct pollfd fds[2])
{
    const wj_endpoint *endpoint = self->endpoint;
    fds[0] = (struct pollfd){self->retry_ns ? -1 : endpoint->fd, endpoint->is_connecting ? POLLOUT : POLLIN};
    fds[1] = (struct pollfd){-1};
    if (endpoint->udp)
        fds->fd = wj_udp_reader_fd(endpoint->udp);
    if (endpoint->zeromq)
        wj_zeromq_list_fds(endpoint->zeromq, fds);
}

void wj_incoming_finish(wj_incoming *self)
{
    wj_sequencer_flush(&self->sequencer);
    self->endpoint->position = self->sequencer.next;
    wj_assembler_leave(self->sequencer.assembler);
    wj_endpoint_leave(self->endpoint);
    free(self->buffer);
}
