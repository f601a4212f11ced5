#include "net/board.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { CONFIGURE_FPGA = 3, START = 5, STOP = 6, CONNECT = 9, REPORT = 10, CONFIGURE_PACKETS = 11 };
enum {
    HEAD = 0xa55a,
    FOOT = 0xeeaa,
    REPLY_BYTES = 8,
    BODY_WORDS = 3,
    PACKET_BYTES = 1472,
    TICKS_PER_US = 125
};
enum { RESEND_MS = 500, STOP_TRIES = 3, STOP_WAIT_MS = 200, MOST_REPLIES_AT_ONCE = 16 };

static const struct {
    uint16_t code;
    const char *name;
} steps[] = {{CONNECT, "connect"},
             {CONFIGURE_FPGA, "configure its FPGA"},
             {CONFIGURE_PACKETS, "configure its packets"},
             {START, "start"}};
enum { STEPS = sizeof steps / sizeof *steps };

bool wj_board_parse_reply(const char *packet, size_t size, wj_board_reply *reply)
{
    uint16_t words[REPLY_BYTES / 2];
    if (size != sizeof words)
        return false;
    memcpy(words, packet, sizeof words);
    *reply = (wj_board_reply){le16toh(words[1]), le16toh(words[2])};
    return le16toh(words[0]) == HEAD && le16toh(words[3]) == FOOT;
}

// A card that is not plugged in yet cannot be reached. That is the same as one that does not answer.
static void send_command(const wj_board *self, uint16_t code)
{
    // Raw data; the lanes; capture, to Ethernet; 16 bits; a timeout of 30 s.
    const uint8_t fpga[2 * BODY_WORDS] = {1, self->has_four_lanes ? 1 : 2, 1, 2, 3, 30};
    const uint16_t packets[BODY_WORDS] = {htole16(PACKET_BYTES),
                                          htole16((uint16_t)lround(self->gap_us * TICKS_PER_US))};
    const size_t body = code == CONFIGURE_FPGA || code == CONFIGURE_PACKETS ? BODY_WORDS : 0;
    uint16_t words[4 + BODY_WORDS] = {htole16(HEAD), htole16(code), htole16((uint16_t)(2 * body))};
    memcpy(words + 3, code == CONFIGURE_FPGA ? (const void *)fpga : packets, 2 * body);
    words[3 + body] = htole16(FOOT);
    (void)sendto(self->fd, words, 2 * (4 + body), 0, (const struct sockaddr *)&self->card.address,
                 self->card.length);
}

// Returns false if there is no packet. One that is no reply of the card's has the code 0.
static bool read_reply(const wj_board *self, wj_board_reply *reply)
{
    char packet[REPLY_BYTES + 1];
    wj_peer sender = {.length = sizeof sender.address};
    const ssize_t size =
        recvfrom(self->fd, packet, sizeof packet, 0, (struct sockaddr *)&sender.address, &sender.length);
    if (size < 0)
        return false;
    wj_peer_set_port(&sender, wj_port_of(&self->card));
    if (!wj_peer_equals(&sender, &self->card) || !wj_board_parse_reply(packet, (size_t)size, reply))
        *reply = (wj_board_reply){0};
    return true;
}

// The card answers to its own port's number. A program that stands in for it on our own address has that
// port.
wj_status wj_board_open(wj_board *self, wj_peer local, wj_error *error)
{
    wj_peer_set_port(&local, wj_port_of(&self->card));
    if (wj_peer_leads_to(&self->card, &local))
        wj_peer_set_port(&local, 0);
    self->fd = socket(local.address.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    self->is_open = self->fd >= 0;
    if (!self->is_open || bind(self->fd, (const struct sockaddr *)&local.address, local.length) != 0)
        return wj_fail(error, WJ_FAILED, "cannot listen for the board's answers on %s: %s",
                       wj_peer_say(&local).text, strerror(errno));
    self->due_ns = wj_now_ns();
    return WJ_OK;
}

wj_status wj_board_advance(wj_board *self, wj_error *error)
{
    wj_board_reply reply;
    for (size_t i = 0; i < MOST_REPLIES_AT_ONCE && read_reply(self, &reply); i++) {
        if (reply.code == REPORT)
            self->report = reply.status;
        if (self->step == STEPS || reply.code != steps[self->step].code)
            continue;
        if (reply.status != 0)
            return wj_fail(error, WJ_FAILED, "the board at %s refused to %s, with status %u",
                           wj_peer_say(&self->card).text, steps[self->step].name, reply.status);
        self->unheard = 0;
        self->due_ns = ++self->step < STEPS ? wj_now_ns() : 0;
    }
    if (self->due_ns && self->due_ns <= wj_now_ns()) {
        send_command(self, steps[self->step].code);
        self->is_recording = steps[self->step].code == START;
        self->unheard++;
        self->due_ns = wj_now_ns() + RESEND_MS * WJ_NS_PER_MS;
    }
    return WJ_OK;
}

static bool try_to_stop(const wj_board *self)
{
    send_command(self, STOP);
    wj_board_reply reply;
    for (const int64_t end_ns = wj_now_ns() + STOP_WAIT_MS * WJ_NS_PER_MS; wj_now_ns() < end_ns;)
        if (poll(&(struct pollfd){self->fd, POLLIN}, 1, STOP_WAIT_MS) > 0 && read_reply(self, &reply) &&
            reply.code == STOP)
            return reply.status == 0;
    return false;
}

bool wj_board_close(wj_board *self)
{
    for (int i = 0; i < STOP_TRIES && self->is_recording; i++)
        self->is_recording = !try_to_stop(self);
    if (self->is_open)
        close(self->fd);
    self->is_open = false;
    return !self->is_recording;
}
