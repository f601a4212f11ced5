#include "engine/midi_ports.h"

void wj_midi_ports_init(wj_midi_ports *ports, wj_engine *engine)
{
    ports->engine = engine;
    ports->made.midi = &ports->made_midi;
    ports->sent.midi = &ports->sent_midi;
    ports->controls.bytes = (char *)ports->control_memory;
    ports->controls.capacity = sizeof ports->control_memory;
}

WJ_REALTIME void wj_midi_ports_receive(wj_midi_ports *ports, wj_midi_event event)
{
    if ((event.bytes[0] & 0xF0) == WJ_PITCH_BEND)
        ports->bent_channels |= (uint16_t)(1U << (event.bytes[0] & 0x0F));
    if (wj_midi_filter_passes(&ports->filter, event))
        ports->engine->lost_midi += wj_midi_queue_push(&ports->in, ports->cycle, event);
    if (event.bytes[0] < WJ_SYSTEM && wj_ring_room(&ports->controls) >= sizeof event) {
        wj_ring_put(&ports->controls, 0, &event, sizeof event);
        wj_ring_commit(&ports->controls, sizeof event);
    }
}

WJ_REALTIME void wj_midi_ports_begin_period(wj_midi_ports *ports, const wj_plan *plan, uint64_t age)
{
    for (size_t i = 0; ports->ends_all_notes && i < plan->instance_count; i++)
        plan->instances[i]->ends_notes = true;
    ports->ends_all_notes = false;
    wj_midi_queue_take(&ports->in, ports->cycle - age, &ports->engine->midi_in);
}

WJ_REALTIME static void stop_sending(wj_midi_ports *ports)
{
    if (!ports->is_sending)
        return;
    ports->is_sending = false;
    wj_midi_stream_silence(&ports->made);
    ports->out.held_in = (wj_held_keys){0};
    wj_midi_queue_drop(&ports->out);
}

WJ_REALTIME void wj_midi_ports_end_period(wj_midi_ports *ports, const wj_midi_stream *made, uint64_t wait)
{
    if (!made) {
        stop_sending(ports);
        return;
    }
    ports->is_sending = true;
    uint32_t lost = wj_midi_relay_run(&(wj_midi_relay){made, &ports->made});
    for (uint32_t i = 0; i < ports->made_midi.count; i++)
        lost += wj_midi_queue_push(&ports->out, ports->cycle + wait, ports->made_midi.events[i]);
    ports->engine->lost_midi += lost;
}

WJ_REALTIME void wj_midi_ports_rest(wj_midi_ports *ports)
{
    wj_midi_queue_drop(&ports->in);
    stop_sending(ports);
}

// The notes that nodes have made end too, since a plugin may have lost track of one.
WJ_REALTIME static void forget_sender(wj_midi_ports *ports)
{
    wj_midi_queue_release_all(&ports->in, ports->cycle, 0);
    for (unsigned channel = 0; channel < WJ_MIDI_CHANNELS; channel++) {
        const wj_midi_event centre = {0, 3, {(uint8_t)(WJ_PITCH_BEND | channel), 0, 64}};
        if (ports->bent_channels >> channel & 1)
            wj_midi_queue_push(&ports->in, ports->cycle, centre);
    }
    ports->bent_channels = 0;
    ports->ends_all_notes = true;
}

WJ_REALTIME const wj_midi *wj_midi_ports_send(wj_midi_ports *ports)
{
    wj_midi_queue_take(&ports->out, ports->cycle++, &ports->sent);
    if (ports->was_unplugged && atomic_exchange(&ports->was_unplugged, false))
        forget_sender(ports);
    return &ports->sent_midi;
}

bool wj_midi_ports_take_control(wj_midi_ports *ports, wj_midi_event *event)
{
    if (wj_ring_held(&ports->controls) == 0)
        return false;
    wj_ring_take(&ports->controls, event, sizeof *event);
    return true;
}
