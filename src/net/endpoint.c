#include "net/endpoint.h"

#include "base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static wj_endpoint *endpoints;

static bool is_of_kind(const wj_endpoint *endpoint, const wj_url *url, bool publishes)
{
    return endpoint->url.scheme == url->scheme && endpoint->publishes == publishes;
}

static bool set_option(int fd, int option, int value)
{
    return setsockopt(fd, SOL_SOCKET, option, &value, sizeof value) == 0;
}

// A load may move a node to another host on the same port. The two addresses may overlap, so both sockets
// allow that for the moment of the binding, and no longer, so that a second program is still refused.
static void allow_overlap(const wj_endpoint *self, bool is_allowed)
{
    for (const wj_endpoint *other = endpoints; other; other = other->next)
        if (is_of_kind(other, &self->url, self->publishes) &&
            wj_port_of(&other->url.peer) == wj_port_of(&self->url.peer)) {
            // If these fail, so does the binding.
            (void)set_option(other->fd, SO_REUSEPORT, is_allowed || wj_udp_reader_shares_port(other->udp));
            (void)set_option(self->fd, SO_REUSEPORT, is_allowed);
        }
}

static wj_status listen_on(wj_endpoint *self, int type, wj_error *error)
{
    wj_peer *local = &self->url.peer;
    struct sockaddr *address = (struct sockaddr *)&local->address;
    self->fd = socket(address->sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    allow_overlap(self, true);
    const bool is_bound = self->fd >= 0 && (type == SOCK_DGRAM || set_option(self->fd, SO_REUSEADDR, true)) &&
                          bind(self->fd, address, local->length) == 0 &&
                          (type == SOCK_DGRAM || listen(self->fd, SOMAXCONN) == 0) &&
                          getsockname(self->fd, address, &local->length) == 0;
    const int cause = errno;
    allow_overlap(self, false);
    wj_url_name(&self->url);
    return is_bound ? WJ_OK
                    : wj_fail(error, WJ_FAILED, "cannot listen on %s: %s", self->url.text,
                              cause == EADDRINUSE      ? "the port is in use"
                              : cause == EADDRNOTAVAIL ? "that is not an address of this machine"
                                                       : strerror(cause));
}

wj_status wj_endpoint_open_fifo(wj_endpoint *self, wj_error *error)
{
    const int fd = open(self->url.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return wj_fail(error, WJ_FAILED, "cannot open %s: %s", self->url.text, strerror(errno));
    (void)fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES); // only for speed
    if (self->fd >= 0)
        close(self->fd);
    self->fd = fd;
    self->has_hung_up = false;
    return WJ_OK;
}

wj_status wj_endpoint_publish_anew(wj_endpoint *self, wj_publishing publishing, wj_error *error)
{
    wj_zeromq *made = NULL;
    const wj_status status = wj_zeromq_publish(self->fd, &self->url.peer, publishing, &made, error);
    wj_zeromq_close(status == WJ_OK ? self->zeromq : made);
    WJ_TRY(status);
    self->zeromq = made;
    self->queue = publishing.queue;
    return WJ_OK;
}

static wj_status start(wj_endpoint *self, const wj_publishing *publishing, wj_error *error)
{
    switch (self->url.scheme) {
    case WJ_UDP:
        WJ_TRY(listen_on(self, SOCK_DGRAM, error));
        return wj_udp_reader_open(self->fd, &self->url.peer, &self->udp, error);
    case WJ_TCP:
        return WJ_OK;
    case WJ_ZMQ:
        if (!publishing)
            return wj_zeromq_subscribe(&self->url.peer, &self->zeromq, error);
        WJ_TRY(listen_on(self, SOCK_STREAM, error));
        return wj_endpoint_publish_anew(self, *publishing, error);
    case WJ_FIFO:
        return wj_endpoint_open_fifo(self, error);
    default:
        self->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
        return self->fd >= 0 ? WJ_OK
                             : wj_fail(error, WJ_FAILED, "cannot read standard input: %s", strerror(errno));
    }
}

static void destroy(wj_endpoint *self)
{
    if (self->fd >= 0)
        close(self->fd);
    wj_udp_reader_close(self->udp);
    wj_zeromq_close(self->zeromq);
    free(self->leftover.data);
    free(self);
}

static wj_status add(const wj_url *url, const wj_publishing *publishing, wj_endpoint **endpoint,
                     wj_error *error)
{
    wj_endpoint *self = malloc(sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    *self = (wj_endpoint){endpoints, .references = 1, .publishes = publishing, .url = *url, .fd = -1};
    const wj_status status = start(self, publishing, error);
    if (status == WJ_OK)
        *endpoint = endpoints = self;
    else
        destroy(self);
    return status;
}

wj_status wj_endpoint_open(const wj_url *url, const wj_publishing *publishing, wj_endpoint **endpoint,
                           wj_error *error)
{
    pthread_mutex_lock(&lock);
    *endpoint = endpoints;
    while (*endpoint &&
           !(is_of_kind(*endpoint, url, publishing) && strcmp((*endpoint)->url.text, url->text) == 0))
        *endpoint = (*endpoint)->next;
    if (*endpoint)
        (*endpoint)->references++;
    const wj_status status = *endpoint ? WJ_OK : add(url, publishing, endpoint, error);
    pthread_mutex_unlock(&lock);
    return status;
}

void wj_endpoint_close(wj_endpoint *endpoint)
{
    pthread_mutex_lock(&lock);
    if (endpoint && --endpoint->references == 0) {
        wj_endpoint **link = &endpoints;
        while (*link != endpoint)
            link = &(*link)->next;
        *link = endpoint->next;
        destroy(endpoint);
    }
    pthread_mutex_unlock(&lock);
}

wj_status wj_endpoint_take(wj_endpoint *endpoint, wj_error *error)
{
    if (atomic_exchange(&endpoint->is_taken, true))
        return wj_fail(error, WJ_BAD_INPUT, "another node already reads %s", endpoint->url.text);
    return WJ_OK;
}
