#include "plugins/lv2/events.h"

#include "formats/held_keys.h"

#include <limits.h>
#include <lv2/atom/util.h>
#include <lv2/midi/midi.h>
#include <lv2/patch/patch.h>
#include <lv2/time/time.h>
#include <math.h>

enum { OBJECT_BYTES = 256 };
static const double least_jump_beats = 0.01; // JACK counts beats in ticks, so its position wavers

void wj_lv2_words_init(wj_lv2_words *words)
{
    *words = (wj_lv2_words){.midi = wj_lv2_urid(LV2_MIDI__MidiEvent),
                            .position = wj_lv2_urid(LV2_TIME__Position),
                            .frame = wj_lv2_urid(LV2_TIME__frame),
                            .speed = wj_lv2_urid(LV2_TIME__speed),
                            .bar = wj_lv2_urid(LV2_TIME__bar),
                            .bar_beat = wj_lv2_urid(LV2_TIME__barBeat),
                            .beat_unit = wj_lv2_urid(LV2_TIME__beatUnit),
                            .beats_per_bar = wj_lv2_urid(LV2_TIME__beatsPerBar),
                            .beats_per_minute = wj_lv2_urid(LV2_TIME__beatsPerMinute),
                            .set = wj_lv2_urid(LV2_PATCH__Set),
                            .get = wj_lv2_urid(LV2_PATCH__Get),
                            .property = wj_lv2_urid(LV2_PATCH__property),
                            .value = wj_lv2_urid(LV2_PATCH__value)};
    lv2_atom_forge_init(&words->forge, &wj_lv2_map);
}

// A buffer has room for all that one run can be sent.
WJ_REALTIME static void append(wj_lv2_unit *unit, const wj_lv2_port *port, uint32_t frame, LV2_Atom atom,
                               const void *body)
{
    LV2_Atom_Sequence *sequence = unit->buffers[port - unit->model->ports];
    const uint32_t bytes = lv2_atom_pad_size(sizeof(LV2_Atom_Event) + atom.size);
    if (sequence->atom.size + bytes > port->bytes)
        return;
    LV2_Atom_Event *event = lv2_atom_sequence_end(&sequence->body, sequence->atom.size);
    *event = (LV2_Atom_Event){{frame}, atom};
    memcpy(event + 1, body, atom.size);
    sequence->atom.size += bytes;
}

WJ_REALTIME void wj_lv2_send_midi(wj_lv2_unit *unit, const wj_lv2_words *words, wj_midi_event event)
{
    append(unit, unit->model->midi_in, event.frame, (LV2_Atom){event.size, words->midi}, event.bytes);
}

WJ_REALTIME void wj_lv2_send_position(wj_lv2_unit *unit, const wj_lv2_words *words,
                                      const wj_transport *transport)
{
    _Alignas(8) LV2_Atom object[OBJECT_BYTES / sizeof(LV2_Atom)];
    LV2_Atom_Forge forge = words->forge;
    LV2_Atom_Forge_Frame open;
    lv2_atom_forge_set_buffer(&forge, (uint8_t *)object, sizeof object);
    lv2_atom_forge_object(&forge, &open, 0, words->position);
    lv2_atom_forge_key(&forge, words->frame);
    lv2_atom_forge_long(&forge, (int64_t)transport->frame);
    lv2_atom_forge_key(&forge, words->speed);
    lv2_atom_forge_float(&forge, transport->is_rolling);
    if (transport->has_tempo) {
        lv2_atom_forge_key(&forge, words->bar_beat);
        lv2_atom_forge_float(&forge, (float)transport->beat);
        lv2_atom_forge_key(&forge, words->bar);
        lv2_atom_forge_long(&forge, transport->bar);
        lv2_atom_forge_key(&forge, words->beat_unit);
        lv2_atom_forge_int(&forge, (int32_t)transport->beat_unit);
        lv2_atom_forge_key(&forge, words->beats_per_bar);
        lv2_atom_forge_float(&forge, (float)transport->beats_per_bar);
        lv2_atom_forge_key(&forge, words->beats_per_minute);
        lv2_atom_forge_float(&forge, (float)transport->beats_per_minute);
    }
    lv2_atom_forge_pop(&forge, &open);
    const wj_lv2_model *model = unit->model;
    for (const wj_lv2_port *port = model->ports; port < model->ports + model->port_count; port++)
        if (port->takes_position)
            append(unit, port, 0, object[0], object + 1);
}

WJ_REALTIME bool wj_lv2_has_transport_changed(const wj_transport *before, const wj_transport *now,
                                              uint32_t frames, double rate_hz)
{
    const uint32_t passed = before->is_rolling ? frames : 0;
    if (now->is_rolling != before->is_rolling || now->has_tempo != before->has_tempo ||
        now->frame != before->frame + passed)
        return true;
    const double beats = (double)(now->bar - before->bar) * now->beats_per_bar + now->beat - before->beat;
    return now->has_tempo &&
           (now->beats_per_minute != before->beats_per_minute || now->beat_unit != before->beat_unit ||
            now->beats_per_bar != before->beats_per_bar ||
            fabs(beats - passed * now->beats_per_minute / (60 * rate_hz)) > least_jump_beats);
}

// The event after `event`, or the first for NULL, of what a plugin has written to a port. Gives NULL at the
// end, and for an event that does not lie within the buffer.
WJ_REALTIME static const LV2_Atom_Event *next_event(const wj_lv2_unit *unit, const wj_lv2_port *port,
                                                    const LV2_Atom_Event *event)
{
    const LV2_Atom_Sequence *sequence = unit->buffers[port - unit->model->ports];
    if (sequence->atom.type != unit->sequence_type || sequence->atom.size > port->bytes)
        return NULL;
    event = event ? lv2_atom_sequence_next(event) : lv2_atom_sequence_begin(&sequence->body);
    const ptrdiff_t room = (const char *)&sequence->body + sequence->atom.size - (const char *)(event + 1);
    return room >= 0 && event->body.size <= room ? event : NULL;
}

// In a full period, a release takes the place of the last message that is not one, so that no note hangs.
WJ_REALTIME static void insert(wj_midi *midi, wj_midi_event event)
{
    uint32_t at = midi->count;
    if (at == WJ_MAX_MIDI_EVENTS && wj_midi_is_release(event)) {
        while (at > 0 && wj_midi_is_release(midi->events[at - 1]))
            at--;
        if (at > 0)
            memmove(&midi->events[at - 1], &midi->events[at], (midi->count-- - at) * sizeof event);
    }
    if (!wj_midi_add(midi, event))
        return;
    for (at = midi->count - 1; at > 0 && midi->events[at - 1].frame > event.frame; at--)
        midi->events[at] = midi->events[at - 1];
    midi->events[at] = event;
}

WJ_REALTIME void wj_lv2_collect_midi(const wj_lv2_unit *unit, const wj_lv2_words *words, uint32_t first,
                                     uint32_t frames, wj_midi *midi)
{
    for (const LV2_Atom_Event *each = NULL; (each = next_event(unit, unit->model->midi_out, each));) {
        const int64_t frame = each->time.frames;
        const uint32_t at = first + (frame < 0 ? 0 : frame < frames ? (uint32_t)frame : frames - 1);
        wj_midi_event event;
        if (each->body.type == words->midi &&
            wj_midi_event_make(&event, at, (const uint8_t *)(each + 1), each->body.size))
            insert(midi, event);
    }
}

void wj_lv2_send_path(wj_lv2_unit *unit, const wj_lv2_words *words, LV2_URID parameter, const char *path)
{
    _Alignas(8) LV2_Atom object[(OBJECT_BYTES + PATH_MAX) / sizeof(LV2_Atom)];
    LV2_Atom_Forge forge = words->forge;
    LV2_Atom_Forge_Frame open;
    lv2_atom_forge_set_buffer(&forge, (uint8_t *)object, sizeof object);
    lv2_atom_forge_object(&forge, &open, 0, path ? words->set : words->get);
    lv2_atom_forge_key(&forge, words->property);
    lv2_atom_forge_urid(&forge, parameter);
    if (path) {
        lv2_atom_forge_key(&forge, words->value);
        lv2_atom_forge_path(&forge, path, (uint32_t)strlen(path));
    }
    lv2_atom_forge_pop(&forge, &open);
    append(unit, unit->model->patch_in, 0, object[0], object + 1);
}

static void read_report(const LV2_Atom *atom, const wj_lv2_words *words, wj_lv2_report *report)
{
    const LV2_Atom_Object *object = (const LV2_Atom_Object *)atom;
    const LV2_Atom_URID *property = NULL;
    const LV2_Atom *value = NULL;
    if (!lv2_atom_forge_is_object_type(&words->forge, atom->type) || atom->size < sizeof object->body ||
        object->body.otype != words->set)
        return;
    lv2_atom_object_get(object, words->property, &property, words->value, &value, 0);
    if (!property || property->atom.type != words->forge.URID || !value || value->type != words->forge.Path ||
        property->body != report->parameter)
        return;
    report->has_come = true;
    snprintf(report->path, sizeof report->path, "%.*s", (int)value->size, (const char *)(value + 1));
}

void wj_lv2_read_report(const wj_lv2_unit *unit, const wj_lv2_words *words, wj_lv2_report *report)
{
    const wj_lv2_model *model = unit->model;
    for (const wj_lv2_port *port = model->ports; port < model->ports + model->port_count; port++)
        for (const LV2_Atom_Event *each = NULL;
             port->kind == WJ_LV2_ATOM && !port->is_input && (each = next_event(unit, port, each));)
            read_report(&each->body, words, report);
}
