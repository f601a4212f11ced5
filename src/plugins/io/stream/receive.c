#include "plugins/builtin.h"
#include "plugins/io/stream/reception.h"
#include "plugins/io/stream/sample_keys.h"

#include <string.h>

enum { URL, SAMPLES, HEADER = SAMPLES + WJ_SAMPLE_KEYS, ALLOW, BOARD, BOARD_GAP_US, FRAMES, READOUTS };

static const wj_param params[] = {
    [URL] = {"url", WJ_TEXT, WJ_REQUIRED | WJ_OWNER_ONLY,
             .help =
                 "udp://HOST:PORT to listen on, tcp://HOST:PORT or zmq://HOST:PORT to connect to, or a FIFO"},
    WJ_SAMPLE_ROWS(WJ_REQUIRED),
    [HEADER] = {"header", WJ_CHOICE, .choices = (const char *const[]){"none", "sequence", "dca1000", NULL},
                .help = "of each packet: GNU Radio's 64-bit sequence number, or that of TI's capture card"},
    [ALLOW] = {"allow", WJ_TEXT, WJ_LIST | WJ_OWNER_ONLY,
               .help =
                   "udp: the addresses or networks that may send; if left out, the board, or else anyone"},
    [BOARD] = {"board", WJ_TEXT, WJ_OWNER_ONLY,
               .help = "the HOST of a DCA1000, which is then set up, started and stopped"},
    [BOARD_GAP_US] = {"board_gap_us", WJ_NUMBER, 0, "us", 5, 500, 25,
                      .help = "the board's pause after each packet"},
    [FRAMES] = {"frames", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, 1e15,
                .help = "it ends after so many, with those that were lost"},
    [READOUTS + WJ_RECEIVED] = {"received", WJ_INTEGER, WJ_READOUT,
                                .help = "packets or messages; frames, from TCP or a FIFO"},
    [READOUTS + WJ_LOST] = {"lost", WJ_INTEGER, WJ_READOUT, .help = "packets that left a gap"},
    [READOUTS + WJ_LATE] = {"late", WJ_INTEGER, WJ_READOUT,
                            .help = "packets that came twice, or after their gap was closed"},
    [READOUTS + WJ_MALFORMED] = {"malformed", WJ_INTEGER, WJ_READOUT,
                                 .help = "packets that did not fit the header or the stream"},
    [READOUTS +
        WJ_DENIED] = {"denied", WJ_INTEGER, WJ_READOUT, .help = "packets from senders that are not allowed"},
    [READOUTS + WJ_RESTARTS] = {"restarts", WJ_INTEGER, WJ_READOUT,
                                .help = "times that the sender has started again"},
    [READOUTS + WJ_DROPPED] = {"dropped", WJ_INTEGER, WJ_READOUT, "frames",
                               .help = "that came while the frame lane was behind"},
    {0},
};

static wj_status check_keys(wj_node *node, const wj_value *values)
{
    const wj_url *url = &((wj_reception *)node->setup)->url;
    const wj_header header = wj_count(&values[HEADER]);
    const bool connects = url->scheme == WJ_TCP || url->scheme == WJ_ZMQ;
    if (url->scheme == WJ_ZMQ)
        WJ_TRY(wj_blame(node, &values[URL], wj_zeromq_check(node->error)));
    if (connects && (wj_port_of(&url->peer) == 0 || wj_peer_is_wildcard(&url->peer)))
        return wj_refuse(node, &values[URL], "we connect to %s, so it must name the sender's host and port",
                         url->text);
    if (header != WJ_HEADER_NONE && url->scheme != WJ_UDP && url->scheme != WJ_ZMQ)
        return wj_refuse(node, &values[HEADER], "%s has no packets, and so no header", url->text);
    if (values[ALLOW].given && url->scheme != WJ_UDP)
        return wj_refuse(node, &values[ALLOW], "allow is for udp://, where we listen");
    if (values[BOARD].given && (url->scheme != WJ_UDP || header != WJ_HEADER_DCA1000))
        return wj_refuse(node, &values[BOARD], "a board needs a udp:// url, and 'header: dca1000'");
    if (values[BOARD].given && wj_samples_bytes(&((wj_intake *)node->setup)->samples, 1) !=
                                   (node->out_shape->element == WJ_COMPLEX64 ? 2 : 1) * sizeof(int16_t))
        return wj_refuse(node, &values[SAMPLES + WJ_KEY_FORMAT],
                         "a board is set to 16 bits, so give ci16_le or ri16_le");
    return WJ_OK;
}

static wj_status read_board(wj_node *node, const wj_value *values)
{
    wj_reception *self = node->setup;
    const char *host = values[BOARD].text;
    char address[300];
    snprintf(address, sizeof address, strchr(host, ':') ? "%s" : "%s:4096", host);
    self->board =
        (wj_board){.has_four_lanes = wj_count(&values[SAMPLES + WJ_KEY_LAYOUT]) == WJ_LAYOUT_DCA1000_4,
                   .gap_us = wj_number(&values[BOARD_GAP_US])};
    WJ_TRY(wj_peer_parse(address, self->url.peer.address.ss_family, &self->board.card, node->error));
    if (wj_peer_is_loopback(&self->url.peer) && !wj_peer_is_loopback(&self->board.card))
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "the board cannot reach %s; in url, name this machine's address on the board's network",
            self->url.text);
    if (!values[ALLOW].given) {
        self->incoming.allowed = (wj_access){.networks[0].bits = 128, .count = 1};
        wj_peer_get_host(&self->board.card, self->incoming.allowed.networks->host);
    }
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    WJ_TRY(wj_reception_configure(node, &values[URL], &values[SAMPLES], node->offline));
    WJ_TRY(check_keys(node, values));
    wj_reception *self = node->setup;
    self->first_readout = READOUTS;
    self->incoming.sequencer.header = wj_count(&values[HEADER]);
    self->assembler.most_frames = values[FRAMES].given ? (uint64_t)wj_number(&values[FRAMES]) : 0;
    node->out_shape->scan.views = self->assembler.most_frames;
    for (const wj_value *item = values[ALLOW].items; item && item < values[ALLOW].items + values[ALLOW].count;
         item++)
        WJ_TRY(
            wj_blame(node, item, wj_access_add(&self->incoming.allowed, "allow", item->text, node->error)));
    return values[BOARD].given ? wj_blame(node, &values[BOARD], read_board(node, values)) : WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_intake_create(node, wj_samples_decode_on_cpu);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "receive",
                            .create = create,
                            .produce = wj_intake_produce,
                            .flush = wj_intake_flush};

const wj_plugin wj_receive_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "receive",
    .summary = "Takes frames from a radio or a capture card, over UDP, TCP, ZeroMQ or a FIFO",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = wj_intake_destroy,
    .example =
        "radio: {plugin: receive, url: \"udp://:2000\", header: sequence, format: cf32_le, shape: 1024}",
};
