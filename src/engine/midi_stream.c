#include "engine/midi_stream.h"

#include <string.h>

WJ_REALTIME void wj_midi_stream_advance(wj_midi_stream *stream)
{
    for (uint32_t i = 0; i < stream->midi->count && i < WJ_MAX_MIDI_EVENTS; i++)
        wj_held_keys_follow(&stream->held, stream->midi->events[i]);
    stream->midi->count = 0;
}

WJ_REALTIME void wj_midi_stream_silence(wj_midi_stream *stream)
{
    stream->midi->count = 0;
    memset(stream->held.keys, 0, sizeof stream->held.keys);
    memset(stream->held.pedals, 0, sizeof stream->held.pedals);
}

WJ_REALTIME void wj_midi_stream_catch_up(wj_midi_stream *stream, const wj_held_keys *wanted)
{
    wj_held_keys held = stream->held;
    wj_midi_event event;
    while (wj_held_keys_release_one(&held, wanted, &event) || wj_held_keys_match_level(&held, wanted, &event))
        if (!wj_midi_add(stream->midi, event))
            break;
}

WJ_REALTIME void wj_midi_stream_tidy(wj_midi_stream *stream, uint32_t period)
{
    wj_midi *midi = stream->midi;
    const uint32_t written = midi->count;
    uint32_t count = 0, frame = 0;
    for (uint32_t i = 0; i < written && i < WJ_MAX_MIDI_EVENTS; i++) {
        const wj_midi_event event = midi->events[i];
        if (event.frame > frame)
            frame = event.frame < period ? event.frame : period - 1;
        count += wj_midi_event_make(&midi->events[count], frame, event.bytes, event.size);
    }
    midi->count = count;
}

WJ_REALTIME static wj_held_keys held_on_channel(const wj_held_keys *held, unsigned channel)
{
    wj_held_keys some = {0};
    some.keys[channel][0] = held->keys[channel][0];
    some.keys[channel][1] = held->keys[channel][1];
    some.pedals[channel] = held->pedals[channel];
    memcpy(some.levels[channel], held->levels[channel], sizeof *some.levels);
    return some;
}

WJ_REALTIME uint32_t wj_midi_relay_run(const wj_midi_relay *relay)
{
    const wj_midi *in = relay->from->midi;
    wj_midi *out = relay->to->midi;
    const wj_held_keys kept =
        relay->channel ? held_on_channel(&relay->from->held, relay->channel - 1) : relay->from->held;
    wj_midi_stream_advance(relay->to);
    wj_midi_stream_catch_up(relay->to, &kept);
    uint32_t lost = 0;
    for (uint32_t i = 0; i < in->count && i < WJ_MAX_MIDI_EVENTS; i++) {
        const unsigned status = in->events[i].bytes[0];
        if (!relay->channel || status >= WJ_SYSTEM || (status & 0x0F) == relay->channel - 1)
            lost += !wj_midi_add(out, in->events[i]);
    }
    return lost;
}
