#include "engine/midi_memory.h"

#include "base/message.h"

#include <stdlib.h>
#include <string.h>

enum { DATA_ENTRY = 6, FINE_DATA_ENTRY = 38, PORTAMENTO_KEY = 84, INCREMENT = 96, DECREMENT };
enum { FINE_NRPN = 98, NRPN, FINE_RPN, RPN, PEDAL_DOWN = 64 };

typedef struct wj_remembered_midi message;

wj_status wj_midi_recall_open(wj_midi_recall *recall, wj_error *error)
{
    if (!(recall->memory = malloc(sizeof *recall->memory)))
        return wj_out_of_memory(error);
    explicit_bzero(recall->memory, sizeof *recall->memory); // so that its pages are there
    recall->memory->references = 1;
    return WJ_OK;
}

void wj_midi_recall_share(wj_midi_recall *recall, const wj_midi_recall *other)
{
    wj_midi_recall_close(recall);
    recall->memory = other->memory;
    recall->memory->references++;
}

void wj_midi_recall_close(wj_midi_recall *recall)
{
    if (recall->memory && --recall->memory->references == 0)
        free(recall->memory);
}

WJ_REALTIME static unsigned channel_of(wj_midi_event event)
{
    return event.bytes[0] & 0x0F;
}

// The controller's number, or -1 for another message.
WJ_REALTIME static int controller_of(wj_midi_event event)
{
    return (event.bytes[0] & 0xF0) == WJ_CONTROLLER ? event.bytes[1] : -1;
}

WJ_REALTIME static bool is_note(wj_midi_event event)
{
    return event.bytes[0] < WJ_KEY_PRESSURE;
}

WJ_REALTIME static bool is_same_parameter(wj_midi_parameter a, wj_midi_parameter b)
{
    return a.controller == b.controller && a.coarse == b.coarse && a.fine == b.fine;
}

// The message that set the same thing, or NULL.
WJ_REALTIME static message *find(wj_midi_memory *self, const message *like)
{
    const bool is_numbered = like->event.bytes[0] < WJ_PROGRAM;
    for (message *each = self->messages; each < self->messages + self->count; each++)
        if (each->event.bytes[0] == like->event.bytes[0] &&
            (!is_numbered || each->event.bytes[1] == like->event.bytes[1]) &&
            is_same_parameter(each->parameter, like->parameter))
            return each;
    return NULL;
}

WJ_REALTIME static void forget(wj_midi_memory *self, message *old)
{
    if (old)
        memmove(old, old + 1, (size_t)(self->messages + --self->count - old) * sizeof *old);
}

WJ_REALTIME static void forget_key(wj_midi_memory *self, unsigned channel, uint8_t key)
{
    forget(self, find(self, &(message){.event.bytes = {(uint8_t)(WJ_NOTE_ON | channel), key}}));
    forget(self, find(self, &(message){.event.bytes = {(uint8_t)(WJ_NOTE_OFF | channel), key}}));
}

// Forgets each key of a channel that has a message of this kind.
WJ_REALTIME static void forget_keys(wj_midi_memory *self, unsigned channel, unsigned kind)
{
    for (uint32_t i = self->count; i-- > 0;)
        if (i < self->count && self->messages[i].event.bytes[0] == (kind | channel))
            forget_key(self, channel, self->messages[i].event.bytes[1]);
}

WJ_REALTIME static bool is_sustained(wj_midi_memory *self, unsigned channel)
{
    const message *pedal =
        find(self, &(message){.event.bytes = {(uint8_t)(WJ_CONTROLLER | channel), WJ_SUSTAIN}});
    return pedal && pedal->event.bytes[2] >= PEDAL_DOWN;
}

// A key that only the pedal holds stays, with its note-off. So the pedal keeps its place before that for as
// long as it is down. Returns whether the message is to be remembered.
WJ_REALTIME static bool follow_notes(wj_midi_memory *self, wj_midi_event event)
{
    const unsigned kind = event.bytes[0] & 0xF0, channel = channel_of(event);
    const int controller = controller_of(event);
    if (kind == WJ_NOTE_OFF && is_sustained(self, channel))
        return true;
    if (is_note(event)) {
        forget_key(self, channel, event.bytes[1]);
        return kind == WJ_NOTE_ON;
    }
    if (controller == WJ_SUSTAIN && event.bytes[2] >= PEDAL_DOWN)
        return !is_sustained(self, channel);
    if (controller == WJ_ALL_SOUND_OFF || controller >= WJ_ALL_NOTES_OFF)
        forget_keys(self, channel, WJ_NOTE_ON);
    if (controller == WJ_SUSTAIN || controller == WJ_RESET_CONTROLLERS)
        forget_keys(self, channel, WJ_NOTE_OFF);
    if (controller == WJ_RESET_CONTROLLERS)
        forget(self, find(self, &(message){.event.bytes = {event.bytes[0], WJ_SUSTAIN}}));
    return controller != WJ_ALL_SOUND_OFF && controller != WJ_ALL_NOTES_OFF;
}

WJ_REALTIME static void remember(wj_midi_recall *self, wj_midi_event event, uint64_t period)
{
    wj_midi_memory *memory = self->memory;
    wj_midi_parameter *chosen = &self->chosen[channel_of(event)];
    const int controller = controller_of(event);
    if (controller >= FINE_NRPN && controller <= RPN) {
        chosen->controller = (uint8_t)(controller | 1);
        *(controller & 1 ? &chosen->coarse : &chosen->fine) = event.bytes[2];
        return;
    }
    if (event.bytes[0] >= WJ_SYSTEM || (event.bytes[0] & 0xF0) == WJ_KEY_PRESSURE ||
        controller == PORTAMENTO_KEY || controller == INCREMENT || controller == DECREMENT ||
        !follow_notes(memory, event))
        return;
    if (controller == WJ_RESET_CONTROLLERS)
        *chosen = (wj_midi_parameter){0};
    message next = {period, event};
    next.event.frame = 0;
    if (controller == DATA_ENTRY || controller == FINE_DATA_ENTRY)
        next.parameter = *chosen;
    forget(memory, find(memory, &next));
    if (memory->count == WJ_MAX_REMEMBERED_MIDI)
        forget(memory, memory->messages);
    memory->messages[memory->count++] = next;
}

WJ_REALTIME static uint32_t choose(wj_midi *out, unsigned channel, wj_midi_parameter wanted,
                                   wj_midi_parameter *chosen)
{
    if (!wanted.controller || is_same_parameter(wanted, *chosen))
        return 0;
    *chosen = wanted;
    const uint8_t status = (uint8_t)(WJ_CONTROLLER | channel), fine = wanted.controller - 1;
    const bool fits = wj_midi_add(out, (wj_midi_event){0, 3, {status, wanted.controller, wanted.coarse}}) &&
                      wj_midi_add(out, (wj_midi_event){0, 3, {status, fine, wanted.fine}});
    return !fits;
}

// A note that was missed is not struck late. Each channel is left with the parameter that it had chosen.
WJ_REALTIME static uint32_t put_missed_first(wj_midi_recall *self, wj_midi *midi, uint64_t period)
{
    const wj_midi_memory *memory = self->memory;
    wj_midi_parameter told[WJ_MIDI_CHANNELS] = {0};
    const wj_midi own = *midi;
    uint32_t lost = midi->count = 0;
    for (const message *each = memory->messages; each < memory->messages + memory->count; each++) {
        if (each->period < self->unheard_from || each->period >= period ||
            (is_note(each->event) && !self->strikes_notes))
            continue;
        self->was_told = true;
        lost += choose(midi, channel_of(each->event), each->parameter, &told[channel_of(each->event)]);
        lost += !wj_midi_add(midi, each->event);
        if (controller_of(each->event) == WJ_RESET_CONTROLLERS)
            told[channel_of(each->event)] = (wj_midi_parameter){0};
    }
    memcpy(self->chosen, memory->chosen, sizeof self->chosen);
    for (unsigned channel = 0; channel < WJ_MIDI_CHANNELS; channel++)
        lost += choose(midi, channel, self->chosen[channel], &told[channel]);
    for (uint32_t i = 0; i < own.count; i++)
        lost += !wj_midi_add(midi, own.events[i]);
    return lost;
}

WJ_REALTIME uint32_t wj_midi_recall_run(wj_midi_recall *recall, wj_midi *midi, uint64_t period)
{
    const uint32_t own_count = midi->count;
    const uint32_t lost = recall->unheard_from < period ? put_missed_first(recall, midi, period) : 0;
    for (uint32_t i = midi->count - own_count; i < midi->count; i++)
        remember(recall, midi->events[i], period);
    memcpy(recall->memory->chosen, recall->chosen, sizeof recall->chosen);
    return lost;
}
