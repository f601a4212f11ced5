#include "engine/midi_delay.h"

WJ_REALTIME static uint32_t put(wj_midi_delay *self, uint32_t delay_frames)
{
    uint32_t count = 0;
    for (; count < self->early.count && self->put - self->taken < WJ_MAX_DELAYED_MIDI; count++) {
        const size_t place = self->put++ % WJ_MAX_DELAYED_MIDI;
        self->waiting[place].event = self->early.events[count];
        self->waiting[place].due = self->now + self->early.events[count].frame + delay_frames;
    }
    return self->early.count - count;
}

// Messages keep their order, also when the delay has become shorter or a period is full.
WJ_REALTIME static void take(wj_midi_delay *self, wj_midi *out, uint32_t period)
{
    for (uint64_t at = self->now; self->taken < self->put; self->taken++) {
        const size_t place = self->taken % WJ_MAX_DELAYED_MIDI;
        wj_midi_event event = self->waiting[place].event;
        at = self->waiting[place].due > at ? self->waiting[place].due : at;
        event.frame = (uint32_t)(at - self->now);
        if (event.frame >= period || !wj_midi_add(out, event))
            break;
    }
}

WJ_REALTIME uint32_t wj_midi_delay_run(wj_midi_delay *self, const wj_midi_relay *relay, uint32_t period)
{
    wj_midi_stream early = {&self->early, self->held};
    uint32_t lost = wj_midi_relay_run(&(wj_midi_relay){relay->from, &early, relay->channel});
    self->held = early.held;
    wj_midi_stream_advance(relay->to);
    if (self->taken == self->put)
        wj_midi_stream_catch_up(relay->to, &self->held);
    lost += put(self, relay->delay_frames);
    take(self, relay->to->midi, period);
    self->now += period;
    return lost;
}
