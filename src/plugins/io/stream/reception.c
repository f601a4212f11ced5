#include "plugins/io/stream/reception.h"

#include "base/clock.h"
#include "plugins/io/stream/sample_keys.h"

#include <errno.h>
#include <string.h>

// The ring holds half a second of a gigabit.
enum { RING_BYTES = 64 << 20, FEWEST_RING_FRAMES = 4, MOST_RING_FRAMES = 1 << 16 };
enum { WARN_EVERY_S = 10, BOARD_TRIES = 4 };
enum { READS_BETWEEN_POLLS = 256 };

static char *claim(void *context, bool waits)
{
    void *room = NULL;
    return wj_intake_claim(((wj_node *)context)->setup, 1, waits, &room) > 0 ? room : NULL;
}

static char *claim_or_wait(void *context)
{
    return claim(context, true);
}

static char *claim_or_drop(void *context)
{
    return claim(context, false);
}

static void commit(void *context, int64_t index)
{
    const wj_node *node = context;
    wj_intake_commit(node->setup, 1, (wj_stamp){index, (double)index * node->out_shape->interval_s});
}

wj_assembler wj_assembler_for_intake(wj_node *node, bool waits)
{
    const wj_intake *intake = node->setup;
    return (wj_assembler){.frame_bytes =
                              wj_samples_bytes(&intake->samples, wj_shape_elements(node->out_shape)),
                          .context = node,
                          .claim = waits ? claim_or_wait : claim_or_drop,
                          .commit = commit};
}

wj_phrase wj_say_left_out(uint64_t bytes)
{
    wj_phrase words = {"byte is"};
    if (bytes > 1)
        snprintf(words.text, sizeof words.text, "%s are", wj_say_count(bytes, "byte").text);
    return words;
}

static void warn_of_count(wj_node *node, size_t kind)
{
    const wj_reception *self = node->setup;
    const wj_phrase count = wj_say_count(self->counts[kind], kind == WJ_DROPPED ? "frame" : "packet");
    const wj_udp_reader *udp = self->incoming.endpoint->udp;
    if (kind == WJ_LOST && udp && wj_udp_reader_room(udp) < WJ_UDP_BUFFER_BYTES)
        node->host->warn(node,
                         "%s lost so far; the kernel holds only %s, so try: sysctl net.core.rmem_max=%d",
                         count.text, wj_say_bytes((double)wj_udp_reader_room(udp)).text, WJ_UDP_BUFFER_BYTES);
    else if (kind == WJ_LOST)
        node->host->warn(node, "%s lost so far", count.text);
    else if (kind == WJ_MALFORMED)
        node->host->warn(node, "%s malformed so far; is 'header' right?", count.text);
    else if (kind == WJ_DENIED)
        node->host->warn(node, "%s so far from senders that are not allowed", count.text);
    else if (kind == WJ_DROPPED)
        node->host->warn(node, "%s dropped so far, since the frame lane is behind", count.text);
    else if (kind == WJ_RESTARTS)
        node->host->inform(node, "the sender has started again");
}

static void report_counts(wj_node *node, bool is_last)
{
    wj_reception *self = node->setup;
    const wj_packet_counts *packets = &self->incoming.sequencer.counts;
    const bool has_packets = self->url.scheme == WJ_UDP || self->url.scheme == WJ_ZMQ;
    const uint64_t counts[] = {has_packets ? packets->received : self->assembler.frames,
                               packets->lost,
                               packets->late,
                               packets->malformed,
                               packets->denied,
                               packets->restarts,
                               self->assembler.dropped};
    if (self->first_readout && counts[WJ_DROPPED] > self->counts[WJ_DROPPED])
        node->host->report_dropped(node, counts[WJ_DROPPED] - self->counts[WJ_DROPPED]);
    memcpy(self->counts, counts, sizeof counts);
    // `received` comes last, so that whoever has waited for it finds the others up to date.
    for (size_t kind = WJ_RECEPTION_COUNTS; self->first_readout && kind-- > 0;) {
        if (kind != WJ_RECEIVED && counts[kind] > self->told[kind] &&
            (is_last || self->told[kind] == 0 || wj_seconds_since(self->told_ns[kind]) > WARN_EVERY_S)) {
            warn_of_count(node, kind);
            self->told[kind] = counts[kind];
            self->told_ns[kind] = wj_now_ns();
        }
        wj_publish(self->readouts[kind], (double)counts[kind]);
    }
}

static void report_connection(wj_node *node)
{
    wj_reception *self = node->setup;
    const wj_incoming *incoming = &self->incoming;
    if (incoming->refusal && !self->has_told_of_refusal)
        node->host->inform(node, "waiting for %s: %s", self->url.text, strerror(incoming->refusal));
    self->has_told_of_refusal = incoming->refusal;
}

// Live, a card that is switched on later is still set up.
static wj_status advance_board(wj_node *node, wj_error *error)
{
    wj_reception *self = node->setup;
    wj_board *board = &self->board;
    WJ_TRY(wj_board_advance(board, error));
    const bool is_silent = board->unheard > BOARD_TRIES;
    if (is_silent && node->offline)
        return wj_fail(error, WJ_FAILED, "the board at %s does not answer", wj_peer_say(&board->card).text);
    if (is_silent && !self->has_told_of_board)
        node->host->warn(node, "the board at %s does not answer; trying on", wj_peer_say(&board->card).text);
    if (board->report != self->told_report)
        node->host->warn(node, "the board reports the status %#x", board->report);
    self->has_told_of_board = is_silent;
    self->told_report = board->report;
    return WJ_OK;
}

// Sleeps until there is something to do. If there is more to read already, it only looks after the board.
static wj_status wait_for_work(wj_node *node, bool has_more, wj_error *error)
{
    wj_reception *self = node->setup;
    const wj_board *board = &self->board;
    struct pollfd fds[4] = {{board->is_open ? board->fd : -1, POLLIN},
                            {wj_intake_stop_fd(&self->intake), POLLIN}};
    wj_incoming_list_fds(&self->incoming, fds + 2);
    const int64_t due_ns = wj_sooner_ns(
        wj_sooner_ns(wj_sequencer_due_ns(&self->incoming.sequencer), self->incoming.retry_ns), board->due_ns);
    const int wait_ms = has_more ? 0 : due_ns ? (int)fmax(0, ceil(-1000 * wj_seconds_since(due_ns))) : -1;
    if (poll(fds, sizeof fds / sizeof *fds, wait_ms) < 0 && errno != EINTR)
        return wj_fail(error, WJ_FAILED, "cannot poll: %s", strerror(errno));
    return fds->revents || board->due_ns ? advance_board(node, error) : WJ_OK;
}

// Returns WJ_END if the node ends with it.
static wj_status end_stream(wj_node *node, wj_error *error)
{
    wj_reception *self = node->setup;
    const int breakage = self->incoming.breakage;
    wj_sequencer_end_stream(&self->incoming.sequencer);
    if (breakage && node->offline)
        return wj_fail(error, WJ_FAILED, "the connection to %s broke: %s", self->url.text,
                       strerror(breakage));
    if (breakage)
        node->host->warn(node, "the connection to %s broke: %s", self->url.text, strerror(breakage));
    if (wj_assembler_rest(&self->assembler) > 0)
        node->host->warn(node, "%s ended in the middle of a frame, so its last %s left out", self->url.text,
                         wj_say_left_out(wj_assembler_rest(&self->assembler)).text);
    self->assembler.is_in_frame = false;
    return node->offline || self->url.scheme == WJ_STANDARD_INPUT ? WJ_END : WJ_OK;
}

// Returns WJ_OK if there may be more to read at once.
static wj_status read_some(wj_node *node, wj_error *error)
{
    wj_reception *self = node->setup;
    wj_status status = WJ_OK;
    for (size_t i = 0; i < READS_BETWEEN_POLLS && status == WJ_OK; i++) {
        status = wj_incoming_read(&self->incoming, error);
        if (status == WJ_END)
            status = end_stream(node, error);
        if (status == WJ_NOT_YET)
            wj_sequencer_tick(&self->incoming.sequencer, wj_now_ns());
        report_counts(node, false);
        report_connection(node);
        if (wj_assembler_is_done(&self->assembler))
            return WJ_END;
        // At a stop, packets that have arrived are still taken, but a sender that can wait keeps the rest.
        if (self->url.scheme != WJ_UDP && wj_intake_is_stopping(&self->intake))
            break;
    }
    return status;
}

static wj_status receive_all(wj_node *node, wj_error *error)
{
    wj_reception *self = node->setup;
    if (self->board.card.length > 0)
        WJ_TRY(wj_board_open(&self->board, self->url.peer, error));
    for (;;) {
        const bool is_last = wj_intake_is_stopping(&self->intake);
        const wj_status status = read_some(node, error);
        if (status != WJ_OK && status != WJ_NOT_YET)
            return status == WJ_END ? WJ_OK : status;
        if (is_last)
            return WJ_OK;
        WJ_TRY(wait_for_work(node, status == WJ_OK, error));
    }
}

static wj_status fill(wj_node *node, wj_error *error)
{
    wj_reception *self = node->setup;
    WJ_TRY(wj_incoming_start(&self->incoming, error));
    const wj_status status = receive_all(node, error);
    if (!wj_board_close(&self->board))
        node->host->warn(node, "the board at %s did not confirm its stop",
                         wj_peer_say(&self->board.card).text);
    wj_incoming_finish(&self->incoming);
    report_counts(node, true);
    return status;
}

static wj_status open_endpoint(wj_node *node)
{
    wj_reception *self = node->setup;
    if (node->is_only_checked)
        return WJ_OK;
    for (size_t kind = 0; self->first_readout && kind < WJ_RECEPTION_COUNTS; kind++)
        self->readouts[kind] = node->host->readout(node, self->first_readout + kind);
    WJ_TRY(wj_endpoint_open(&self->url, NULL, &self->incoming.endpoint, node->error));
    const wj_endpoint *endpoint = self->incoming.endpoint;
    if (self->url.scheme != WJ_UDP || endpoint->references > 1)
        return WJ_OK;
    // Before anyone is told to send, since a broadcast can slip between the sockets while they are set.
    WJ_TRY(
        wj_udp_reader_expect(endpoint->udp, self->incoming.sequencer.header != WJ_HEADER_NONE, node->error));
    node->host->inform(node, "listening on %s", endpoint->url.text);
    return WJ_OK;
}

static void close_endpoint(wj_node *node)
{
    wj_endpoint_close(((wj_reception *)node->setup)->incoming.endpoint);
}

wj_status wj_reception_configure(wj_node *node, const wj_value *url, const wj_value *keys, bool waits)
{
    wj_reception *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->intake = (wj_intake){fill, .is_live = true, .open = open_endpoint, .close = close_endpoint};
    WJ_TRY(wj_blame(node, url, wj_url_parse(url->text, &self->url, node->error)));
    WJ_TRY(wj_read_sample_keys(node, keys, &self->intake.samples));
    self->assembler = wj_assembler_for_intake(node, waits);
    self->incoming.sequencer.assembler = &self->assembler;
    node->out_shape->max_batch = wj_intake_batch(node, SIZE_MAX);
    const size_t frames = RING_BYTES / self->assembler.frame_bytes;
    const bool can_lose = !waits || self->url.scheme == WJ_UDP || self->url.scheme == WJ_ZMQ;
    if (can_lose)
        self->intake.least_frames = frames < FEWEST_RING_FRAMES ? FEWEST_RING_FRAMES
                                    : frames < MOST_RING_FRAMES ? frames
                                                                : MOST_RING_FRAMES;
    return WJ_OK;
}
