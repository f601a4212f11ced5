#include "control/osc_state.h"

#include "base/message.h"

wj_status wj_osc_request(wj_osc *osc, wj_request *request, wj_error *error)
{
    // A request that came in no bundle gets an empty one, to record the values that are set while it waits.
    wj_deferred_bundle *empty = NULL;
    if (!request->bundle && wj_request_replaces_scene(request) &&
        !(request->bundle = empty = wj_deferred_new(&osc->deferred, &request->sender, 0, NULL)))
        return wj_out_of_memory(error);
    if (osc->host.request(osc->host.context, request, error) != WJ_OK) {
        wj_deferred_free(&osc->deferred, empty);
        request->bundle = empty ? NULL : request->bundle;
        return error->status;
    }
    if (request->kind == WJ_REQUEST_GO)
        request->bundle->has_cue = true;
    return WJ_OK;
}

void wj_osc_send_all(wj_osc *osc, const wj_peer *to)
{
    const wj_feedback feedback = wj_osc_feedback(osc, to);
    wj_feedback_send_mute(feedback, osc->host.mute->latest != 0);
    wj_feedback_send_volume(feedback, osc->host.volume_db->latest);
    if (osc->graph)
        wj_feedback_send_all(feedback, 0, WJ_ALL_FORMS);
}

// Only a bounce shows that a subscriber is gone, and while no value changes we send nothing that could
// bounce.
void wj_osc_probe_subscribers(wj_osc *osc)
{
    wj_outbox *outbox = &osc->outbox;
    osc->probed_ns = wj_now_ns();
    for (size_t i = 0; outbox->count == WJ_MAX_SUBSCRIBERS && i < outbox->count; i++)
        if (!outbox->subscribers[i].peer.connection_id)
            wj_send_switch((wj_recipients){outbox, &outbox->subscribers[i].peer}, "/host/mute",
                           osc->host.mute->latest != 0);
}

bool wj_osc_is_own_port(const wj_osc *osc, const wj_peer *peer)
{
    const wj_peer ipv6 = wj_peer_loopback(AF_INET6, wj_port_of(&osc->local));
    return wj_peer_leads_to(peer, &osc->local) || (osc->outbox.ipv6_fd >= 0 && wj_peer_equals(peer, &ipv6));
}
