#include "control/osc.h"

#include "base/clock.h"
#include "base/message.h"
#include "control/packet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READOUT_MS = 50, PACKETS_PER_POLL = 256, COMPLAINTS_PER_S = 5, MAX_EARLY_BYTES = 1 << 20 };

typedef struct wj_early_message {
    struct wj_early_message *next;
    wj_peer sender;
    size_t size;
    char bytes[];
} wj_early_message;

typedef struct request {
    wj_osc *osc;
    wj_peer sender;
    const wj_message *message;
    wj_error error;
} request;

static void answer_done(const request *asked, const wj_peer *to)
{
    wj_feedback_send_text(&asked->osc->feedback, to, "/host/done", asked->message->address, NULL);
}

static wj_status on_status(request *asked)
{
    const wj_osc_host *host = &asked->osc->host;
    json_t *status = host->status(host->context);
    char *text = json_dumps(status, JSON_REAL_PRECISION(6));
    json_decref(status);
    if (!text)
        return wj_out_of_memory(&asked->error);
    wj_feedback_send_text(&asked->osc->feedback, &asked->sender, asked->message->address, text, NULL);
    free(text);
    return WJ_OK;
}

static wj_status on_quit(request *asked)
{
    asked->osc->host.quit(asked->osc->host.context);
    answer_done(asked, &asked->sender);
    return WJ_OK;
}

// The sender, on the port that it names if it names one. A button's 1 is no port.
static wj_status find_listener(request *asked, wj_peer *listener)
{
    const double port = asked->message->count ? asked->message->numbers[0] : 1;
    *listener = asked->sender;
    if (!(port >= 1 && port <= 65535) || port != floor(port))
        return wj_fail(&asked->error, WJ_BAD_INPUT, "%g is not a port", port);
    if (port > 1)
        wj_peer_set_port(listener, (int)port);
    if (wj_peer_equals(listener, &asked->osc->local))
        return wj_fail(&asked->error, WJ_BAD_INPUT, "%g is warpjack's own port", port);
    return WJ_OK;
}

static wj_status on_subscribe(request *asked)
{
    wj_osc *osc = asked->osc;
    wj_peer listener;
    WJ_TRY(find_listener(asked, &listener));
    WJ_TRY(wj_feedback_subscribe(&osc->feedback, &listener, &asked->error));
    if (osc->graph)
        wj_feedback_send_all(&osc->feedback, &listener, osc->graph, 0);
    answer_done(asked, &listener);
    return WJ_OK;
}

static wj_status on_unsubscribe(request *asked)
{
    wj_peer listener;
    WJ_TRY(find_listener(asked, &listener));
    if (!wj_feedback_unsubscribe(&asked->osc->feedback, &listener))
        return wj_fail(&asked->error, WJ_BAD_INPUT, "%s is not a subscriber", wj_peer_say(&listener).text);
    answer_done(asked, &listener);
    return WJ_OK;
}

static wj_status on_command(request *asked)
{
    static const struct {
        const char *address;
        wj_status (*run)(request *);
    } commands[] = {{"/host/status", on_status},
                    {"/host/quit", on_quit},
                    {"/host/subscribe", on_subscribe},
                    {"/host/unsubscribe", on_unsubscribe}};

    const wj_message *message = asked->message;
    wj_guess guess = {.word = message->address};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        wj_guess_offer(&guess, commands[i].address);
        if (strcmp(message->address, commands[i].address) != 0)
            continue;
        if (!message->numbers || (message->count > 0 && !isfinite(message->numbers[0])))
            return wj_fail(&asked->error, WJ_BAD_INPUT, "it takes a number, or no argument");
        const bool is_release = message->count > 0 && message->numbers[0] == 0; // of a button
        return is_release ? WJ_OK : commands[i].run(asked);
    }
    return wj_fail(&asked->error, WJ_BAD_INPUT, "there is no such command%s", wj_say_guess(&guess).text);
}

static wj_status on_parameter(request *asked)
{
    wj_osc *osc = asked->osc;
    const wj_message *message = asked->message;
    wj_target target;
    WJ_TRY(wj_preset_resolve(osc->graph->preset, message->address + 1, &target, &asked->error));
    if (message->count == 0)
        return wj_feedback_send_value(&osc->feedback, &asked->sender, message->address, osc->graph, &target,
                                      &asked->error);

    double choice = 0;
    const double *numbers = message->numbers;
    if (message->text && message->count == 1 && target.param->type == WJ_CHOICE) {
        WJ_TRY(wj_param_find_choice(target.param, message->text, &choice, &asked->error));
        numbers = &choice;
    }
    if (!numbers && target.param->flags & WJ_LIVE)
        return wj_fail(&asked->error, WJ_BAD_INPUT, "%s takes numbers", target.param->name);
    // Echoing a value to where it came from could go round for ever.
    wj_outcome outcome;
    WJ_TRY(wj_graph_set(osc->graph, &target, numbers, message->count, &outcome, &asked->error));
    if (outcome.changed || outcome.clamped)
        wj_feedback_announce(&osc->feedback, outcome.clamped ? NULL : &asked->sender, message->address,
                             osc->graph, &target);
    return WJ_OK;
}

static wj_status keep_for_later(request *asked)
{
    wj_osc *osc = asked->osc;
    const size_t bytes = sizeof(wj_early_message) + asked->message->size;
    wj_early_message *early = osc->early_bytes + bytes <= MAX_EARLY_BYTES ? malloc(bytes) : NULL;
    if (!early)
        return wj_fail(&asked->error, WJ_FAILED, "still starting, and too many messages are waiting");
    *early = (wj_early_message){.sender = asked->sender, .size = asked->message->size};
    memcpy(early->bytes, asked->message->bytes, early->size);
    *osc->early_end = early;
    osc->early_end = &early->next;
    osc->early_bytes += bytes;
    return WJ_OK;
}

// Many senders never read our answer, so refusals are logged too: a few a second.
static void complain(const request *asked, const char *address, const char *reason)
{
    wj_osc *osc = asked->osc;
    if (wj_seconds_since(osc->complaints_ns) >= 1) {
        osc->complaints_ns = wj_now_ns();
        osc->complaints = 0;
    }
    if (osc->complaints++ < COMPLAINTS_PER_S)
        wj_log("refused %s from %s: %s", address, wj_peer_say(&asked->sender).text, reason);
}

static void on_message(void *context, const wj_message *message)
{
    request *asked = context;
    asked->message = message;
    asked->error.status = WJ_OK;
    // Answering another host's answers would never end.
    if (strcmp(message->address, "/host/error") == 0 || strcmp(message->address, "/host/done") == 0)
        return;

    const wj_status status = message->fault ? wj_fail(&asked->error, WJ_BAD_INPUT, "%s", message->fault)
                             : strncmp(message->address, "/host/", 6) == 0 ? on_command(asked)
                             : asked->osc->graph                           ? on_parameter(asked)
                                                                           : keep_for_later(asked);
    if (status != WJ_OK) {
        wj_feedback_send_text(&asked->osc->feedback, &asked->sender, "/host/error", message->address,
                              asked->error.message);
        complain(asked, message->address, asked->error.message);
    }
}

wj_status wj_osc_open(wj_osc *osc, const char *endpoint, wj_osc_host host, wj_error *error)
{
    *osc = (wj_osc){.host = host, .feedback.fd = -1, .early_end = &osc->early};
    if (strcmp(endpoint, "off") == 0)
        return WJ_OK;
    if (wj_peer_parse(endpoint, AF_UNSPEC, &osc->local, error) != WJ_OK)
        return wj_within(error, "--osc");
    return wj_udp_listen(&osc->local, &osc->feedback.fd, error);
}

wj_status wj_osc_add_subscribers(wj_osc *osc, const wj_preset *preset, wj_error *error)
{
    for (size_t i = 0; osc->feedback.fd >= 0 && i < preset->osc_send.count; i++) {
        wj_peer peer;
        wj_status status =
            wj_peer_parse(preset->osc_send.names[i], osc->local.address.ss_family, &peer, error);
        if (status == WJ_OK && wj_peer_equals(&peer, &osc->local))
            status = wj_fail(error, WJ_BAD_INPUT, "%s is warpjack's own port", preset->osc_send.names[i]);
        if (status != WJ_OK || wj_feedback_subscribe(&osc->feedback, &peer, error) != WJ_OK)
            return wj_within(error, "%s", preset->osc_send.origin);
    }
    return WJ_OK;
}

static void empty_early_messages(wj_osc *osc)
{
    while (osc->early) {
        wj_early_message *early = osc->early;
        osc->early = early->next;
        if (osc->graph)
            wj_packet_read(early->bytes, early->size, on_message,
                           &(request){.osc = osc, .sender = early->sender});
        free(early);
    }
}

void wj_osc_serve(wj_osc *osc, wj_graph *graph)
{
    osc->graph = graph;
    wj_feedback_send_all(&osc->feedback, NULL, graph, 0);
    empty_early_messages(osc);
}

void wj_osc_poll(wj_osc *osc)
{
    _Alignas(8) char bytes[1 << 16];
    for (int i = 0; osc->feedback.fd >= 0 && i < PACKETS_PER_POLL; i++) {
        request asked = {.osc = osc, .sender.length = sizeof asked.sender.address};
        const ssize_t size = recvfrom(osc->feedback.fd, bytes, sizeof bytes, 0,
                                      (struct sockaddr *)&asked.sender.address, &asked.sender.length);
        if (size < 0)
            break;
        if (!wj_peer_equals(&asked.sender, &osc->local) &&
            !wj_packet_read(bytes, (size_t)size, on_message, &asked))
            complain(&asked, "a packet", "it is not well-formed OSC");
    }
    if (osc->graph && wj_now_ns() - osc->readouts_ns >= READOUT_MS * WJ_NS_PER_MS) {
        osc->readouts_ns = wj_now_ns();
        wj_feedback_send_all(&osc->feedback, NULL, osc->graph, WJ_READOUT);
    }
}

void wj_osc_close(wj_osc *osc)
{
    osc->graph = NULL;
    empty_early_messages(osc);
    if (osc->feedback.fd >= 0)
        close(osc->feedback.fd);
}
