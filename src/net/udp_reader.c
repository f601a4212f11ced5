#include "net/udp_reader.h"

#include "base/clock.h"
#include "base/message.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MOST_SOCKETS = 64, BATCH_BITS = 5, BATCH = 1 << BATCH_BITS, PACKET_BYTES = 65536 + 64 };

// A socket, and the packets that have been read from it. Only the pages that those reach take memory.
typedef struct queue {
    int fd;
    size_t count, next;
    bool is_fresh; // it was read in the last fill
    bool has_more; // in the socket
    uint32_t drops;
    struct mmsghdr messages[BATCH];
    struct slot {
        struct iovec place;
        wj_peer sender;
        int64_t arrival_ns;
        uint32_t drops; // of the socket, so far
        _Alignas(
            struct cmsghdr) char control[CMSG_SPACE(sizeof(uint32_t)) + CMSG_SPACE(sizeof(struct timespec))];
    } slots[BATCH];
    char *data;
} queue;

struct wj_udp_reader {
    size_t count, socket_bytes;
    bool are_numbered;
    int ready_fd;      // an epoll of the sockets, if there are several
    int64_t filled_ns; // when the last fill began, by the clock of arrivals
    queue *queues[MOST_SOCKETS];
};

static bool set_option(int fd, int option, int value)
{
    return setsockopt(fd, SOL_SOCKET, option, &value, sizeof value) == 0;
}

static wj_status cannot_set_up(wj_error *error)
{
    (void)wj_fail(error, WJ_FAILED, "cannot set up a UDP socket: %s", strerror(errno));
    return WJ_FAILED;
}

static void prepare_slot(queue *self, size_t i)
{
    struct slot *slot = &self->slots[i];
    slot->place = (struct iovec){self->data + i * PACKET_BYTES, PACKET_BYTES};
    self->messages[i].msg_hdr = (struct msghdr){.msg_name = &slot->sender.address,
                                                .msg_namelen = sizeof slot->sender.address,
                                                .msg_iov = &slot->place,
                                                .msg_iovlen = 1,
                                                .msg_control = slot->control,
                                                .msg_controllen = sizeof slot->control};
}

// Only a privileged process can pass net.core.rmem_max. Others get that much.
static wj_status add_queue(wj_udp_reader *self, int fd, wj_error *error)
{
    int granted = 0;
    if (!(set_option(fd, SO_RCVBUFFORCE, WJ_UDP_BUFFER_BYTES) ||
          set_option(fd, SO_RCVBUF, WJ_UDP_BUFFER_BYTES)) ||
        getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted}) != 0)
        return cannot_set_up(error);
    self->socket_bytes = (size_t)granted / 2; // Linux doubles it, for its bookkeeping
    queue *added = calloc(1, sizeof *added + (size_t)BATCH * PACKET_BYTES);
    if (!added)
        return wj_out_of_memory(error);
    added->fd = fd;
    added->data = (char *)(added + 1);
    for (size_t i = 0; i < BATCH; i++)
        prepare_slot(added, i);
    self->queues[self->count++] = added;
    return WJ_OK;
}

// Loads a socket's place, from a sequence number that lies so far into the packet. A batch of numbers goes to
// each socket in turn.
#define FIND_SOCKET(at, mask)                                                                                \
    BPF_STMT(BPF_LD | BPF_B | BPF_ABS, (at) + 1), BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 8),                    \
        BPF_STMT(BPF_MISC | BPF_TAX, 0), BPF_STMT(BPF_LD | BPF_B | BPF_ABS, at),                             \
        BPF_STMT(BPF_ALU | BPF_OR | BPF_X, 0), BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, BATCH_BITS),              \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask)

// A broadcast is not steered, but copied to every socket. So each takes only the packets that would be
// steered to it.
static bool filter(int fd, uint32_t place, uint32_t mask)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, sizeof(struct udphdr) + sizeof(uint16_t), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, place == 0 ? UINT32_MAX : 0),
        FIND_SOCKET(sizeof(struct udphdr), mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, place, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog whole = {sizeof program / sizeof *program, program};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &whole, sizeof whole) == 0;
}

static wj_status add_socket(wj_udp_reader *self, const wj_peer *local, wj_error *error)
{
    const int fd = socket(local->address.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    (void)filter(fd, (uint32_t)self->count, 0); // if the kernel cannot, `steer` finds that out
    const bool is_bound = fd >= 0 && set_option(fd, SO_REUSEPORT, true) &&
                          bind(fd, (const struct sockaddr *)&local->address, local->length) == 0;
    const wj_status status = is_bound ? add_queue(self, fd, error) : cannot_set_up(error);
    if (status != WJ_OK && fd >= 0)
        close(fd);
    return status;
}

// Gives the kernel a program that picks each packet's socket, in the order in which they were bound. A packet
// that is too short for the program goes to the first.
static bool steer(const wj_udp_reader *self)
{
    const uint32_t mask = self->are_numbered ? (uint32_t)self->count - 1 : 0;
    struct sock_filter program[] = {FIND_SOCKET(0, mask), BPF_STMT(BPF_RET | BPF_A, 0)};
    const struct sock_fprog whole = {sizeof program / sizeof *program, program};
    bool is_set =
        setsockopt(self->queues[0]->fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &whole, sizeof whole) == 0;
    for (uint32_t i = 0; is_set && i < self->count; i++)
        is_set = filter(self->queues[i]->fd, i, mask);
    return is_set;
}

static void close_other_sockets(wj_udp_reader *self)
{
    for (; self->count > 1; free(self->queues[self->count]))
        close(self->queues[--self->count]->fd);
}

// The first socket was bound by itself, so a second program is still refused. The kernel of a sandbox may be
// unable to steer. One socket then has to do, as the warning about a loss will tell.
static wj_status share_port(wj_udp_reader *self, int first_fd, const wj_peer *local, wj_error *error)
{
    if (!set_option(first_fd, SO_REUSEPORT, true))
        return cannot_set_up(error);
    WJ_TRY(add_socket(self, local, error));
    if (!steer(self)) {
        close_other_sockets(self);
        return WJ_OK;
    }
    while (self->count < MOST_SOCKETS &&
           (self->count * self->socket_bytes < WJ_UDP_BUFFER_BYTES || (self->count & (self->count - 1))))
        WJ_TRY(add_socket(self, local, error));
    self->ready_fd = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < self->count; i++) {
        queue *each = self->queues[i];
        if (!set_option(each->fd, SO_TIMESTAMPNS, true) ||
            epoll_ctl(self->ready_fd, EPOLL_CTL_ADD, each->fd, &(struct epoll_event){EPOLLIN, {each}}) != 0)
            return cannot_set_up(error);
    }
    return WJ_OK;
}

wj_status wj_udp_reader_open(int fd, const wj_peer *local, wj_udp_reader **reader, wj_error *error)
{
    wj_udp_reader *self = *reader = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    self->ready_fd = -1;
    (void)set_option(fd, SO_RXQ_OVFL, true); // the kernel of a sandbox may lack this count of dropped packets
    WJ_TRY(add_queue(self, fd, error));
    return self->socket_bytes < WJ_UDP_BUFFER_BYTES ? share_port(self, fd, local, error) : WJ_OK;
}

void wj_udp_reader_close(wj_udp_reader *self)
{
    if (!self)
        return;
    close_other_sockets(self);
    if (self->ready_fd >= 0)
        close(self->ready_fd);
    free(self->queues[0]);
    free(self);
}

wj_status wj_udp_reader_expect(wj_udp_reader *self, bool are_numbered, wj_error *error)
{
    if (self->are_numbered == are_numbered)
        return WJ_OK;
    self->are_numbered = are_numbered;
    return self->count == 1 || steer(self) ? WJ_OK : cannot_set_up(error);
}

size_t wj_udp_reader_room(const wj_udp_reader *self)
{
    return self->socket_bytes * (self->are_numbered ? self->count : 1);
}

bool wj_udp_reader_shares_port(const wj_udp_reader *self)
{
    return self && self->count > 1;
}

int wj_udp_reader_fd(const wj_udp_reader *self)
{
    return self->count > 1 ? self->ready_fd : self->queues[0]->fd;
}

static int64_t to_ns(struct timespec time)
{
    return time.tv_sec * WJ_NS_PER_S + time.tv_nsec;
}

static void read_notes(struct msghdr *message, struct slot *slot)
{
    struct timespec arrival = {0};
    slot->drops = 0;
    for (struct cmsghdr *note = CMSG_FIRSTHDR(message); note; note = CMSG_NXTHDR(message, note)) {
        if (note->cmsg_type == SO_RXQ_OVFL)
            memcpy(&slot->drops, CMSG_DATA(note), sizeof slot->drops);
        else if (note->cmsg_type == SCM_TIMESTAMPNS)
            memcpy(&arrival, CMSG_DATA(note), sizeof arrival);
    }
    slot->arrival_ns = to_ns(arrival);
}

static wj_status read_batch(queue *self, wj_error *error)
{
    self->has_more = self->next < self->count;
    if (self->has_more)
        return WJ_OK;
    for (size_t i = 0; i < self->count; i++)
        prepare_slot(self, i);
    const int count = recvmmsg(self->fd, self->messages, BATCH, 0, NULL);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
        return wj_fail(error, WJ_FAILED, "cannot receive: %s", strerror(errno));
    self->count = count < 0 ? 0 : (size_t)count;
    self->next = 0;
    self->is_fresh = true;
    self->has_more = count == BATCH;
    for (size_t i = 0; i < self->count; i++)
        read_notes(&self->messages[i].msg_hdr, &self->slots[i]);
    return WJ_OK;
}

wj_status wj_udp_reader_fill(wj_udp_reader *self, wj_error *error)
{
    struct epoll_event ready[MOST_SOCKETS];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    self->filled_ns = to_ns(now);
    ready->data.ptr = self->queues[0];
    const int count = self->count > 1 ? epoll_wait(self->ready_fd, ready, MOST_SOCKETS, 0) : 1;
    if (count < 0)
        return wj_fail(error, WJ_FAILED, "cannot poll: %s", strerror(errno));
    for (size_t i = 0; i < self->count; i++)
        self->queues[i]->is_fresh = self->queues[i]->has_more = false;
    for (int i = 0; i < count; i++)
        WJ_TRY(read_batch(ready[i].data.ptr, error));
    for (size_t i = 0; i < self->count; i++)
        if (self->queues[i]->next < self->queues[i]->count)
            return WJ_OK;
    return WJ_NOT_YET;
}

// The oldest packet that has been read must wait if an older one may still lie in a socket: in one that had
// more than a batch, or in any if this packet came after we had looked at them.
bool wj_udp_reader_take(wj_udp_reader *self, wj_datagram *packet)
{
    queue *oldest = NULL;
    for (size_t i = 0; i < self->count; i++) {
        queue *each = self->queues[i];
        if (each->next == each->count && each->has_more)
            return false;
        if (each->next < each->count &&
            (!oldest || each->slots[each->next].arrival_ns < oldest->slots[oldest->next].arrival_ns))
            oldest = each;
    }
    if (!oldest || (oldest->is_fresh && oldest->slots[oldest->next].arrival_ns > self->filled_ns))
        return false;
    const struct slot *slot = &oldest->slots[oldest->next];
    *packet = (wj_datagram){slot->place.iov_base, oldest->messages[oldest->next++].msg_len, &slot->sender,
                            self->are_numbered ? 0 : slot->drops - oldest->drops};
    oldest->drops = slot->drops;
    return true;
}
