#include "engine/midi_filter.h"

WJ_REALTIME static bool passes_note(wj_midi_filter *self, int kind, int channel, int key)
{
    uint8_t *open = &self->open_notes[channel][key];
    const bool passes = !self->is_used_up[WJ_CONTROL_NOTE][channel][key] || (kind != WJ_NOTE_ON && *open > 0);
    if (passes && kind == WJ_NOTE_ON && *open < UINT8_MAX)
        ++*open;
    if (kind == WJ_NOTE_OFF && *open > 0)
        --*open;
    return passes;
}

// The controllers from "all sound off" on end notes.
WJ_REALTIME static bool passes_controller(wj_midi_filter *self, int channel, int number, uint8_t value)
{
    const bool is_free = number >= WJ_ALL_SOUND_OFF || !self->is_used_up[WJ_CONTROL_CC][channel][number];
    if (!wj_is_pedal(number))
        return is_free;
    uint8_t *pedal = &self->pedals[channel][number - WJ_FIRST_PEDAL];
    if (!is_free && value >= *pedal)
        return false;
    *pedal = value;
    return true;
}

WJ_REALTIME bool wj_midi_filter_passes(wj_midi_filter *filter, wj_midi_event event)
{
    const int kind = event.bytes[0] & 0xF0, channel = event.bytes[0] & 0x0F, number = event.bytes[1] & 0x7F;
    if (kind == WJ_NOTE_ON || kind == WJ_NOTE_OFF || kind == WJ_KEY_PRESSURE)
        return passes_note(filter, kind, channel, number);
    if (kind == WJ_CONTROLLER)
        return passes_controller(filter, channel, number, event.bytes[2]);
    return kind != WJ_PROGRAM || !filter->is_used_up[WJ_CONTROL_PROGRAM][channel][number + 1];
}
