#include "control/osc.h"

#include "base/clock.h"
#include "base/message.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READOUT_MS = 50, RAMP_STEP_MS = 1, PACKETS_PER_POLL = 256 };

// Costly packets are handled for this long at a stretch, and then the control thread's other work has a turn.
static const double stretch_s = 0.005;

static const double probe_every_s = 1;

// A timed bundle is handled this early, and the process thread then holds its values until their period. One
// that also does what cannot be held, such as a cue, has the short lead.
static const double lead_s = 0.02, short_lead_s = 0.003;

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

// Those that still cannot go wait again.
static void take_early_packets(wj_osc *osc)
{
    wj_waiting early = osc->early;
    osc->early = (wj_waiting){0};
    for (wj_held_packet *packet = NULL; (packet = wj_waiting_take(&early)); free(packet))
        wj_osc_take_early(osc, packet);
}

static double lead_of(const wj_held_packet *packet)
{
    return packet->acts_at_once ? short_lead_s : lead_s;
}

static void take_timed_packets(wj_osc *osc)
{
    const int64_t start_ns = wj_now_ns();
    const uint64_t start_tag = wj_time_tag_now();
    while (osc->timed.first) {
        const uint64_t time_tag = osc->timed.first->time_tag;
        const double ahead_s = wj_seconds_until(time_tag, start_tag);
        if (ahead_s > lead_of(osc->timed.first) ||
            (time_tag != osc->last_tag && wj_seconds_since(start_ns) > stretch_s))
            return;
        // Equal tags get equal times, or they could change places.
        if (time_tag != osc->last_tag)
            osc->last_due_ns = wj_time_tag_to_ns(osc->last_tag = time_tag);
        wj_held_packet *packet = wj_waiting_take(&osc->timed);
        if (wj_osc_take_timed(osc, packet, osc->last_due_ns, ahead_s <= short_lead_s)) {
            free(packet);
        } else {
            packet->acts_at_once = true;
            wj_waiting_put_back(&osc->timed, packet);
        }
    }
}

int wj_osc_shorten_wait(const wj_osc *osc, int timeout_ms)
{
    if (osc->ramps.first && timeout_ms > RAMP_STEP_MS)
        timeout_ms = RAMP_STEP_MS;
    if (!osc->timed.first)
        return timeout_ms;
    const double early_s =
        wj_seconds_until(osc->timed.first->time_tag, wj_time_tag_now()) - lead_of(osc->timed.first);
    return (int)fmin(timeout_ms, fmax(1, ceil(early_s * 1000)));
}

void wj_osc_serve(wj_osc *osc, wj_graph *graph, const wj_peer_list *subscribers, wj_request *request)
{
    wj_error error;
    osc->graph = graph;
    osc->loads++;
    const bool is_other_scene =
        request && (request->kind == WJ_REQUEST_LOAD || request->kind == WJ_REQUEST_GO);
    wj_ramps_follow(&osc->ramps, is_other_scene ? NULL : graph);
    osc->sends_norm |= graph->preset->sends_norm;
    for (size_t i = 0; i < subscribers->count; i++)
        if (wj_outbox_subscribe(&osc->outbox, &subscribers->peers[i], NULL, &error) != WJ_OK)
            wj_log("warning: %s: %s", wj_peer_say(&subscribers->peers[i]).text, error.message);
    if (request)
        wj_osc_keep_quieter_values(osc, request);
    wj_osc_send_all(osc, NULL);
    if (request)
        wj_osc_resume(osc, request);
    take_early_packets(osc);
}

// ::1 stands in for the loopback address that the server is on.
static bool is_admitted(const wj_osc *osc, int fd, const wj_peer *sender)
{
    const wj_peer ipv4 = wj_peer_loopback(AF_INET, 0);
    return wj_access_admits(osc->host.access, sender) ||
           (fd == osc->outbox.ipv6_fd && wj_access_admits(osc->host.access, &ipv4));
}

static void read_socket(wj_osc *osc, int fd)
{
    _Alignas(8) char bytes[1 << 16];
    const int64_t start_ns = wj_now_ns();
    for (int i = 0; fd >= 0 && i < PACKETS_PER_POLL && wj_seconds_since(start_ns) < stretch_s; i++) {
        wj_peer sender = {.length = sizeof sender.address};
        const ssize_t size =
            recvfrom(fd, bytes, sizeof bytes, 0, (struct sockaddr *)&sender.address, &sender.length);
        if (size < 0) {
            if (!wj_outbox_take_refusals(&osc->outbox, fd))
                return;
        } else if (!is_admitted(osc, fd, &sender)) {
            osc->denied++;
            wj_call_complain(&(wj_call){osc, sender}, "a packet", "--allow does not name it");
        } else if (!wj_peer_equals(&sender, &osc->local)) {
            wj_osc_take(osc, &sender, bytes, (size_t)size);
        }
    }
}

void wj_osc_poll(wj_osc *osc)
{
    if (osc->early.first && osc->graph && !wj_bundles_have_cue(osc->bundles, NULL))
        take_early_packets(osc);
    take_timed_packets(osc);
    read_socket(osc, osc->outbox.fd);
    read_socket(osc, osc->outbox.ipv6_fd);
    take_timed_packets(osc); // some may have come at short notice
    if (wj_seconds_since(osc->probed_ns) >= probe_every_s)
        wj_osc_probe_subscribers(osc);
    if (!osc->graph)
        return;
    wj_osc_move_ramps(osc);
    wj_feedback_send_notes(wj_osc_feedback(osc, NULL));
    if (wj_now_ns() - osc->readouts_ns >= READOUT_MS * WJ_NS_PER_MS) {
        osc->readouts_ns = wj_now_ns();
        wj_feedback_send_all(wj_osc_feedback(osc, NULL), WJ_READOUT, WJ_ALL_FORMS);
    }
}

void wj_osc_close(wj_osc *osc)
{
    osc->graph = NULL;
    wj_ramps_prune(&osc->ramps, WJ_END_OF_TIME);
    wj_waiting_clear(&osc->early);
    wj_waiting_clear(&osc->timed);
    if (osc->outbox.fd >= 0)
        close(osc->outbox.fd);
    if (osc->outbox.ipv6_fd >= 0)
        close(osc->outbox.ipv6_fd);
}
