// Between the ports midi_in and midi_out, and the periods that the player computes. Process thread, unless
// marked.
#pragma once

#include "base/ring.h"
#include "engine/midi_filter.h"
#include "engine/midi_queue.h"
#include "engine/plan.h"

typedef struct wj_midi_ports {
    wj_engine *engine;
    uint64_t cycle;        // the number of this callback
    wj_midi_filter filter; // before `in`
    wj_midi_queue in, out;
    wj_midi_stream made, sent; // what goes into `out`, and what comes from it
    wj_midi made_midi, sent_midi;
    bool is_sending;
    uint16_t bent_channels; // a bit for each whose pitch wheel has moved
    bool ends_all_notes;    // in the next period

    atomic_bool was_unplugged; // from the other threads: a sender has gone, perhaps with keys down
    wj_ring controls;          // to the control thread
    wj_midi_event control_memory[WJ_MIDI_QUEUE_LENGTH];
} wj_midi_ports;

// [any] `ports` is zeroed, and must not be moved afterwards.
void wj_midi_ports_init(wj_midi_ports *ports, wj_engine *engine);

// Before a callback plays: takes one message of the port midi_in.
void wj_midi_ports_receive(wj_midi_ports *ports, wj_midi_event event);
// A period begins that came in so many callbacks ago. Gives the engine its messages.
void wj_midi_ports_begin_period(wj_midi_ports *ports, const wj_plan *plan, uint64_t age);
// A period is done, and is to be heard after so many callbacks more. `made` is for midi_out; if it is NULL,
// the notes that were sent end.
void wj_midi_ports_end_period(wj_midi_ports *ports, const wj_midi_stream *made, uint64_t wait);
// In a callback that plays nothing: ends the notes that were sent, and gives up those that have not begun.
void wj_midi_ports_rest(wj_midi_ports *ports);
// Ends every callback. Gives the messages for the port midi_out.
const wj_midi *wj_midi_ports_send(wj_midi_ports *ports);

// [control] Gives the next channel message that has reached midi_in, if there is one. While this is not
// called, new messages are not kept for it.
bool wj_midi_ports_take_control(wj_midi_ports *ports, wj_midi_event *event);
