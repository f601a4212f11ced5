#include "jack/latency.h"

#include "base/message.h"

void wj_latency_set(wj_client *client, uint32_t frames)
{
    if (atomic_exchange(&client->latency_frames, frames) == frames)
        return;
    if (jack_recompute_total_latencies(client->jack) != 0 && !client->server_is_gone)
        wj_log("warning: JACK did not take our latency");
}

static jack_latency_range_t find_whole_range(const wj_port_bank *bank, jack_latency_callback_mode_t mode)
{
    jack_latency_range_t whole = {bank->count > 0 ? UINT32_MAX : 0, 0};
    for (size_t i = 0; i < bank->count; i++) {
        jack_latency_range_t range = {0};
        jack_port_get_latency_range(bank->ports[i], mode, &range);
        whole.min = range.min < whole.min ? range.min : whole.min;
        whole.max = range.max > whole.max ? range.max : whole.max;
    }
    return whole;
}

// Returns whether that changed any port's.
static bool set_range(const wj_port_bank *bank, jack_latency_callback_mode_t mode, jack_latency_range_t whole)
{
    bool has_changed = false;
    for (size_t i = 0; i < bank->count; i++) {
        jack_latency_range_t range = {0};
        jack_port_get_latency_range(bank->ports[i], mode, &range);
        if (range.min != whole.min || range.max != whole.max) {
            jack_port_set_latency_range(bank->ports[i], mode, &whole);
            has_changed = true;
        }
    }
    return has_changed;
}

// Every input may reach every output, so each side gets the whole range of the other, plus our own. A
// sequencer learns from midi_in how early to play.
bool wj_latency_pass_on(wj_client *client, jack_latency_callback_mode_t mode)
{
    const bool is_capture = mode == JackCaptureLatency;
    jack_latency_range_t whole =
        find_whole_range(&client->banks[is_capture ? WJ_AUDIO_IN : WJ_AUDIO_OUT], mode);
    whole.min += client->latency_frames;
    whole.max += client->latency_frames;
    const bool has_changed = set_range(&client->banks[is_capture ? WJ_AUDIO_OUT : WJ_AUDIO_IN], mode, whole);
    return (!is_capture && set_range(&client->banks[WJ_MIDI_IN], mode, whole)) || has_changed;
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
