#include "net/zeromq.h"

#include "base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

enum { LINGER_MS = 2000, PATIENCE_MS = 10000, MOST_MESSAGE_BYTES = 1 << 30, MOST_TOPIC_BYTES = 1024 };

struct wj_zeromq {
    void *context, *socket;
    void *monitor; // a subscriber's, which tells when the publisher has gone
    int fds[2];
    zmq_msg_t message;
    bool has_gone, has_had_subscriber;
};

static wj_status fail(wj_error *error)
{
    return wj_fail(error, WJ_FAILED, "ZeroMQ failed: %s", zmq_strerror(zmq_errno()));
}

static bool set(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static wj_phrase say_address(const wj_peer *peer)
{
    wj_phrase address;
    snprintf(address.text, sizeof address.text, "tcp://%s", wj_peer_say(peer).text);
    return address;
}

static wj_status open_socket(int type, const wj_peer *peer, int64_t most_bytes, wj_zeromq **made,
                             wj_error *error)
{
    wj_zeromq *self = *made = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    zmq_msg_init(&self->message);
    const bool is_open = (self->context = zmq_ctx_new()) &&
                         (self->socket = zmq_socket(self->context, type)) &&
                         set(self->socket, ZMQ_LINGER, 0) && set(self->socket, ZMQ_TCP_KEEPALIVE, true) &&
                         set(self->socket, ZMQ_TCP_KEEPALIVE_IDLE, WJ_KEEPALIVE_S) &&
                         set(self->socket, ZMQ_TCP_KEEPALIVE_INTVL, 1) &&
                         set(self->socket, ZMQ_IPV6, peer->address.ss_family == AF_INET6) &&
                         zmq_setsockopt(self->socket, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes) == 0;
    return is_open ? WJ_OK : fail(error);
}

wj_status wj_zeromq_check(wj_error *error)
{
    (void)error;
    return WJ_OK;
}

void wj_zeromq_close(wj_zeromq *self)
{
    if (!self)
        return;
    // These fail only for what was never opened.
    zmq_msg_close(&self->message);
    if (self->monitor)
        zmq_socket_monitor(self->socket, NULL, 0);
    zmq_close(self->monitor);
    zmq_close(self->socket);
    while (zmq_ctx_term(self->context) != 0 && zmq_errno() == EINTR) {
    }
    free(self);
}

wj_status wj_zeromq_subscribe(const wj_peer *publisher, wj_zeromq **made, wj_error *error)
{
    static const char events[] = "inproc://events";
    WJ_TRY(open_socket(ZMQ_SUB, publisher, MOST_MESSAGE_BYTES, made, error));
    wj_zeromq *self = *made;
    // The library's thread would block on a monitor whose queue is full.
    const bool is_connected =
        zmq_socket_monitor(self->socket, events, ZMQ_EVENT_DISCONNECTED) == 0 &&
        (self->monitor = zmq_socket(self->context, ZMQ_PAIR)) && set(self->monitor, ZMQ_RCVHWM, 0) &&
        zmq_connect(self->monitor, events) == 0 &&
        zmq_getsockopt(self->socket, ZMQ_FD, &self->fds[0], &(size_t){sizeof(int)}) == 0 &&
        zmq_getsockopt(self->monitor, ZMQ_FD, &self->fds[1], &(size_t){sizeof(int)}) == 0 &&
        zmq_setsockopt(self->socket, ZMQ_SUBSCRIBE, "", 0) == 0 &&
        zmq_connect(self->socket, say_address(publisher).text) == 0;
    return is_connected ? WJ_OK : fail(error);
}

// The parts of a message come together.
static bool take_message(wj_zeromq *self, void *socket)
{
    for (;;) {
        const bool has_part = zmq_msg_recv(&self->message, socket, ZMQ_DONTWAIT) >= 0;
        if (has_part ? !zmq_msg_more(&self->message) : zmq_errno() != EINTR)
            return has_part;
    }
}

// The news of a disconnection can overtake the last messages, so they are looked for once more after it.
wj_status wj_zeromq_receive(wj_zeromq *self, const char **data, size_t *bytes, wj_error *error)
{
    while (!take_message(self, self->socket)) {
        if (zmq_errno() != EAGAIN)
            return fail(error);
        const bool had_gone = self->has_gone;
        self->has_gone = !had_gone && take_message(self, self->monitor);
        if (!self->has_gone)
            return had_gone ? WJ_END : WJ_NOT_YET;
    }
    *data = zmq_msg_data(&self->message);
    *bytes = zmq_msg_size(&self->message);
    return WJ_OK;
}

void wj_zeromq_list_fds(const wj_zeromq *self, struct pollfd fds[2])
{
    for (size_t i = 0; i < 2; i++)
        fds[i] = (struct pollfd){self->fds[i], POLLIN};
}

// XPUB is PUB to its subscribers, and also tells us of them.
wj_status wj_zeromq_publish(int fd, const wj_peer *local, wj_publishing publishing, wj_zeromq **made,
                            wj_error *error)
{
    WJ_TRY(open_socket(ZMQ_XPUB, local, MOST_TOPIC_BYTES, made, error));
    void *socket = (*made)->socket;
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0); // which the library closes
    if (copy >= 0 && set(socket, ZMQ_USE_FD, copy) && set(socket, ZMQ_SNDTIMEO, PATIENCE_MS) &&
        set(socket, ZMQ_SNDHWM, publishing.queue) && set(socket, ZMQ_XPUB_NODROP, publishing.is_patient) &&
        set(socket, ZMQ_LINGER, publishing.is_patient ? PATIENCE_MS : LINGER_MS) &&
        zmq_bind(socket, say_address(local).text) == 0)
        return WJ_OK;
    const wj_status status = fail(error);
    if (copy >= 0)
        close(copy);
    return status;
}

bool wj_zeromq_has_had_subscriber(wj_zeromq *self, double seconds)
{
    if (!self->has_had_subscriber) // a failure only ends the wait
        (void)zmq_poll(&(zmq_pollitem_t){self->socket, .events = ZMQ_POLLIN}, 1, (long)(seconds * 1000));
    while (take_message(self, self->socket))
        self->has_had_subscriber = true;
    return self->has_had_subscriber;
}

wj_status wj_zeromq_send(wj_zeromq *self, const char *text, const void *data, size_t bytes, wj_error *error)
{
    (void)wj_zeromq_has_had_subscriber(self, 0); // or their subscriptions would pile up
    if (zmq_send(self->socket, text, strlen(text), ZMQ_SNDMORE) >= 0 &&
        zmq_send(self->socket, data, bytes, 0) >= 0)
        return WJ_OK;
    return zmq_errno() == EAGAIN
               ? wj_fail(error, WJ_FAILED, "a subscriber has taken nothing for %d s", PATIENCE_MS / 1000)
               : fail(error);
}
