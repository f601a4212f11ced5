#include "control/osc.h"

#include "base/clock.h"
#include "base/message.h"
#include "control/learn.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READOUT_MS = 50, RAMP_STEP_MS = 1, PACKETS_PER_POLL = 256 };

// Packets are handled for at most this long at a time, so that a flood cannot starve the control thread's
// other work.
static const double time_slice_s = 0.005;

static const double probe_every_s = 1;

// A timed bundle is handled this long before its time, and the process thread applies its values in the right
// period. A bundle with an effect that cannot be scheduled, such as a /host/go, gets the short lookahead.
static const double lookahead_s = 0.02, short_lookahead_s = 0.003;

// `localhost` is also ::1, and a UDP sender that picks that one never learns that nobody heard it.
static void listen_on_ipv6_loopback(wj_osc *osc)
{
    const int port = wj_port_of(&osc->local);
    const wj_peer ipv4 = wj_peer_loopback(AF_INET, port);
    wj_peer ipv6 = wj_peer_loopback(AF_INET6, port);
    wj_error error;
    if (osc->local.address.ss_family == AF_INET && wj_peer_leads_to(&ipv4, &osc->local) &&
        wj_peer_is_this_machine(ipv6) && wj_udp_listen(&ipv6, &osc->outbox.ipv6_fd, &error) != WJ_OK)
        wj_log("warning: %s", error.message);
}

wj_status wj_osc_open(wj_osc *osc, const char *endpoint, wj_osc_host host, wj_error *error)
{
    *osc = (wj_osc){.host = host, .outbox = {.fd = -1, .ipv6_fd = -1}};
    if (strcmp(endpoint, "off") == 0)
        return WJ_OK;
    if (wj_peer_parse(endpoint, AF_UNSPEC, &osc->local, error) != WJ_OK)
        return wj_within(error, "--osc");
    WJ_TRY(wj_udp_listen(&osc->local, &osc->outbox.fd, error));
    listen_on_ipv6_loopback(osc);
    return WJ_OK;
}

wj_status wj_osc_find_subscribers(const wj_osc *osc, const wj_preset *preset, wj_peer_list *found,
                                  wj_error *error)
{
    const wj_names *names = &preset->osc_send;
    if (names->count > WJ_MAX_SUBSCRIBERS)
        return wj_fail(error, WJ_BAD_INPUT, "%s: there can be only %d subscribers", names->origin,
                       WJ_MAX_SUBSCRIBERS);
    for (found->count = 0; osc->outbox.fd >= 0 && found->count < names->count; found->count++) {
        wj_peer *peer = &found->peers[found->count];
        const char *name = names->names[found->count];
        if (wj_peer_parse(name, osc->local.address.ss_family, peer, error) != WJ_OK)
            return wj_within(error, "%s", names->origin);
        if (wj_osc_is_own_port(osc, peer))
            return wj_fail(error, WJ_BAD_INPUT, "%s: %s is warpjack's own port", names->origin, name);
    }
    return WJ_OK;
}

// A packet whose graph is still missing is queued again.
static void release_awaiting_graph(wj_osc *osc)
{
    wj_packet_queue awaiting_graph = osc->awaiting_graph;
    osc->awaiting_graph = (wj_packet_queue){0};
    for (wj_queued_packet *packet = NULL; (packet = wj_packet_queue_pop(&awaiting_graph)); free(packet))
        wj_dispatch_queued(osc, packet);
}

static double lookahead_of(const wj_queued_packet *packet)
{
    return packet->has_immediate_effect ? short_lookahead_s : lookahead_s;
}

static void release_awaiting_time(wj_osc *osc)
{
    const int64_t start_ns = wj_now_ns();
    const uint64_t start_tag = wj_time_tag_now();
    while (osc->awaiting_time.first) {
        const uint64_t time_tag = osc->awaiting_time.first->time_tag;
        const double ahead_s = wj_seconds_until(time_tag, start_tag);
        if (ahead_s > lookahead_of(osc->awaiting_time.first) ||
            (time_tag != osc->last_tag && wj_seconds_since(start_ns) > time_slice_s))
            return;
        // A tag is converted only once. The two clocks jitter, so packets with equal tags could otherwise be
        // reordered.
        if (time_tag != osc->last_tag)
            osc->last_due_ns = wj_time_tag_to_ns(osc->last_tag = time_tag);
        wj_queued_packet *packet = wj_packet_queue_pop(&osc->awaiting_time);
        if (wj_dispatch_timed(osc, packet, osc->last_due_ns, ahead_s <= short_lookahead_s)) {
            free(packet);
        } else {
            packet->has_immediate_effect = true;
            wj_packet_queue_push_front(&osc->awaiting_time, packet);
        }
    }
}

int wj_osc_shorten_wait(const wj_osc *osc, int timeout_ms)
{
    if (osc->ramps.first && timeout_ms > RAMP_STEP_MS)
        timeout_ms = RAMP_STEP_MS;
    if (!osc->awaiting_time.first)
        return timeout_ms;
    const double wait_s = wj_seconds_until(osc->awaiting_time.first->time_tag, wj_time_tag_now()) -
                          lookahead_of(osc->awaiting_time.first);
    return (int)fmin(timeout_ms, fmax(1, ceil(wait_s * 1000)));
}

void wj_osc_serve(wj_osc *osc, wj_graph *graph, const wj_peer_list *subscribers, wj_request *request)
{
    wj_error error;
    osc->graph = graph;
    osc->loads++;
    const bool is_other_scene =
        request && (request->kind == WJ_REQUEST_LOAD || request->kind == WJ_REQUEST_GO);
    wj_ramps_retarget(&osc->ramps, is_other_scene ? NULL : graph);
    wj_learn_follow_graph(osc);
    osc->sends_norm |= graph->preset->sends_norm;
    for (size_t i = 0; i < subscribers->count; i++)
        if (wj_outbox_subscribe(&osc->outbox, &subscribers->peers[i], NULL, &error) != WJ_OK)
            wj_log("warning: %s: %s", wj_peer_say(&subscribers->peers[i]).text, error.message);
    if (request)
        wj_osc_keep_quieter_values(osc, request);
    wj_osc_send_all(osc, NULL);
    if (request)
        wj_osc_apply_deferred(osc, request);
    release_awaiting_graph(osc);
}

// The socket on ::1 only mirrors the one on 127.0.0.1, so allowing 127.0.0.1 allows its senders too.
static bool is_allowed(const wj_osc *osc, int fd, const wj_peer *sender)
{
    const wj_peer ipv4 = wj_peer_loopback(AF_INET, 0);
    return wj_access_allows(osc->host.access, sender) ||
           (fd == osc->outbox.ipv6_fd && wj_access_allows(osc->host.access, &ipv4));
}

static void read_socket(wj_osc *osc, int fd)
{
    _Alignas(8) char bytes[1 << 16];
    const int64_t start_ns = wj_now_ns();
    for (int i = 0; fd >= 0 && i < PACKETS_PER_POLL && wj_seconds_since(start_ns) < time_slice_s; i++) {
        wj_peer sender = {.length = sizeof sender.address};
        const ssize_t size =
            recvfrom(fd, bytes, sizeof bytes, 0, (struct sockaddr *)&sender.address, &sender.length);
        if (size < 0) {
            if (!wj_outbox_read_bounces(&osc->outbox, fd))
                return;
        } else if (!is_allowed(osc, fd, &sender)) {
            osc->denied++;
            wj_call_log_refusal(&(wj_call){osc, sender}, "a packet", "--allow does not name it");
        } else if (!wj_peer_equals(&sender, &osc->local)) {
            wj_osc_take(osc, &sender, bytes, (size_t)size);
        }
    }
}

void wj_osc_poll(wj_osc *osc)
{
    if (osc->awaiting_graph.first && osc->graph && !wj_deferred_has_cue(osc->deferred, NULL))
        release_awaiting_graph(osc);
    release_awaiting_time(osc);
    read_socket(osc, osc->outbox.fd);
    read_socket(osc, osc->outbox.ipv6_fd);
    release_awaiting_time(osc); // a packet that was just read may be due already
    if (wj_seconds_since(osc->probed_ns) >= probe_every_s)
        wj_osc_probe_subscribers(osc);
    if (!osc->graph)
        return;
    wj_osc_move_ramps(osc);
    wj_feedback_send_node_messages(wj_osc_feedback(osc, NULL));
    if (wj_now_ns() - osc->readouts_ns >= READOUT_MS * WJ_NS_PER_MS) {
        osc->readouts_ns = wj_now_ns();
        wj_feedback_send_all(wj_osc_feedback(osc, NULL), WJ_READOUT, WJ_ALL_FORMS);
    }
}

void wj_osc_close(wj_osc *osc)
{
    osc->graph = NULL;
    json_decref(osc->adm_memory);
    osc->adm_memory = NULL;
    wj_ramps_prune(&osc->ramps, WJ_END_OF_TIME);
    wj_packet_queue_clear(&osc->awaiting_graph);
    wj_packet_queue_clear(&osc->awaiting_time);
    if (osc->outbox.fd >= 0)
        close(osc->outbox.fd);
    if (osc->outbox.ipv6_fd >= 0)
        close(osc->outbox.ipv6_fd);
}
