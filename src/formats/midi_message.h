// MIDI messages, as ports, files and plugins give them. Any thread.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_MIDI_CHANNELS = 16, WJ_MIDI_KEYS = 128 };

// How many bytes a message has that starts with this one. It is 0 for system exclusive, and for a byte that
// starts no message.
static inline size_t wj_midi_size(uint8_t status)
{
    static const uint8_t channel_sizes[] = {3, 3, 3, 3, 2, 2, 3};
    static const uint8_t system_sizes[] = {0, 2, 3, 2, 0, 0, 1, 0, 1, 0, 1, 1, 1, 0, 1, 1};
    if (status < WJ_NOTE_OFF)
        return 0;
    return status < WJ_SYSTEM ? channel_sizes[(status - WJ_NOTE_OFF) >> 4] : system_sizes[status - WJ_SYSTEM];
}

// Makes an event of a message, unless that is system exclusive or not valid.
static inline bool wj_midi_event_make(wj_midi_event *event, uint32_t frame, const uint8_t *bytes, size_t size)
{
    if (size == 0 || size != wj_midi_size(bytes[0]))
        return false;
    *event =
        (wj_midi_event){frame, (uint8_t)size, {bytes[0], size > 1 ? bytes[1] : 0, size > 2 ? bytes[2] : 0}};
    if ((bytes[0] & 0xF0) == WJ_NOTE_ON && bytes[2] == 0)
        event->bytes[0] += WJ_NOTE_OFF - WJ_NOTE_ON;
    return (event->bytes[1] | event->bytes[2]) < 0x80;
}
