#include "jack/latency.h"

#include "base/message.h"

void wj_latency_set(wj_client *client, uint32_t frames)
{
    if (atomic_exchange(&client->latency_frames, frames) == frames)
        return;
    if (jack_recompute_total_latencies(client->jack) != 0 && !client->server_is_gone)
        wj_log("warning: JACK did not take our latency");
}

// Every input may reach every output, so each side gets the whole range of the other, plus our own.
bool wj_latency_pass_on(wj_client *client, jack_latency_callback_mode_t mode)
{
    const wj_port_bank *from = mode == JackCaptureLatency ? &client->inputs : &client->outputs;
    const wj_port_bank *to = mode == JackCaptureLatency ? &client->outputs : &client->inputs;
    jack_latency_range_t whole = {UINT32_MAX, 0}, range = {0};
    for (size_t i = 0; i < from->count; i++) {
        jack_port_get_latency_range(from->ports[i], mode, &range);
        whole.min = range.min < whole.min ? range.min : whole.min;
        whole.max = range.max > whole.max ? range.max : whole.max;
    }
    whole.min = (whole.min > whole.max ? 0 : whole.min) + client->latency_frames;
    whole.max += client->latency_frames;

    bool has_changed = false;
    for (size_t i = 0; i < to->count; i++) {
        jack_port_get_latency_range(to->ports[i], mode, &range);
        if (range.min != whole.min || range.max != whole.max) {
            jack_port_set_latency_range(to->ports[i], mode, &whole);
            has_changed = true;
        }
    }
    return has_changed;
}

// PipeWire queues each new range, and drops what its queue has no room for, so this goes on until all are
// there.
void wj_latency_update(wj_client *client)
{
    if (!atomic_exchange(&client->latency_is_stale, false))
        return;
    const bool capture_changed = wj_latency_pass_on(client, JackCaptureLatency);
    if (wj_latency_pass_on(client, JackPlaybackLatency) || capture_changed)
        client->latency_is_stale = true;
}
