#include "jack/midi.h"

#include "formats/midi_message.h"

#include <jack/midiport.h>

WJ_REALTIME static void *find_buffer(const wj_port_bank *bank, jack_nframes_t frames)
{
    return bank->count > 0 ? jack_port_get_buffer(bank->ports[0], frames) : NULL;
}

WJ_REALTIME void wj_jack_receive_midi(wj_client *client, jack_nframes_t frames)
{
    void *buffer = find_buffer(&client->banks[WJ_MIDI_IN], frames);
    const uint32_t count = buffer ? jack_midi_get_event_count(buffer) : 0;
    for (uint32_t i = 0; i < count; i++) {
        jack_midi_event_t message;
        wj_midi_event event;
        if (jack_midi_event_get(&message, buffer, i) == 0 &&
            wj_midi_event_make(&event, message.time < frames ? message.time : frames - 1, message.buffer,
                               message.size))
            wj_midi_ports_receive(&client->live->midi, event);
    }
}

WJ_REALTIME void wj_jack_clear_midi(wj_client *client, jack_nframes_t frames)
{
    void *buffer = find_buffer(&client->banks[WJ_MIDI_OUT], frames);
    if (buffer)
        jack_midi_clear_buffer(buffer);
}

WJ_REALTIME void wj_jack_send_midi(wj_client *client, jack_nframes_t frames)
{
    const wj_midi *midi = wj_midi_ports_send(&client->live->midi);
    void *buffer = find_buffer(&client->banks[WJ_MIDI_OUT], frames);
    if (!buffer)
        return;
    jack_midi_clear_buffer(buffer);
    for (const wj_midi_event *event = midi->events; event < midi->events + midi->count; event++)
        if (jack_midi_event_write(buffer, event->frame < frames ? event->frame : frames - 1, event->bytes,
                                  event->size) != 0)
            client->live->engine->lost_midi++;
}

WJ_REALTIME wj_transport wj_jack_find_transport(const wj_client *client)
{
    jack_position_t at = {0};
    const bool is_rolling = jack_transport_query(client->jack, &at) == JackTransportRolling;
    if (!(at.valid & JackPositionBBT && at.beats_per_minute > 0 && at.beats_per_bar > 0 && at.beat_type > 0 &&
          at.ticks_per_beat > 0))
        return (wj_transport){.is_rolling = is_rolling, .frame = at.frame};
    return (wj_transport){.is_rolling = is_rolling,
                          .has_tempo = true,
                          .frame = at.frame,
                          .beats_per_minute = at.beats_per_minute,
                          .beats_per_bar = at.beats_per_bar,
                          .beat_unit = at.beat_type,
                          .bar = (int64_t)at.bar - 1,
                          .beat = (double)at.beat - 1 + at.tick / at.ticks_per_beat};
}
