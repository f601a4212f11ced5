#include "control/midi_mapper.h"

#include "control/learn.h"
#include "control/midi_action.h"

#include <stdlib.h>
#include <string.h>

enum { BY_FADER = 1 << 0, BY_BUTTON = 1 << 1 };
// The halves of a 14-bit controller are 1 ms apart on a cable. They may also fall into two periods.
static const double pair_within_s = 0.01;
// No hand moves a fader by this share of its travel between two messages.
static const double leap = 0.75;

// The preset's mappings, and then the learnt ones. NULL for one that is idle.
static const wj_midi_mapping *nth_entry(const wj_osc *osc, size_t n)
{
    const wj_preset *preset = osc->graph->preset;
    if (n < preset->midi_map_count)
        return &preset->midi_map[n];
    const wj_learnt_control *learnt = &osc->host.learnt->controls[n - preset->midi_map_count];
    return learnt->is_idle ? NULL : &learnt->entry;
}

static size_t count_entries(const wj_osc *osc)
{
    return osc->graph->preset->midi_map_count + (osc->host.learnt ? osc->host.learnt->count : 0);
}

// A note's velocity is a position too, but each counts, as a press does.
static uint8_t use_of(const wj_midi_mapping *entry)
{
    return entry->role == WJ_AS_FADER && entry->control.kind != WJ_CONTROL_NOTE ? BY_FADER : BY_BUTTON;
}

static unsigned uses_of(wj_midi_mapper *self, wj_midi_control control)
{
    const wj_osc *osc = self->osc;
    const uint64_t learnt_changes = osc->host.learnt ? osc->host.learnt->changes : 0;
    if (!self->is_indexed || self->loads != osc->loads || self->learnt_changes != learnt_changes) {
        memset(self->uses, 0, sizeof self->uses);
        for (size_t n = 0; n < count_entries(osc); n++) {
            const wj_midi_mapping *entry = nth_entry(osc, n);
            for (int channel = 1; entry && channel <= WJ_MIDI_CHANNELS; channel++)
                if (!entry->control.channel || entry->control.channel == channel)
                    self->uses[entry->control.kind][channel - 1][entry->control.number] |= use_of(entry);
        }
        self->is_indexed = true;
        self->loads = osc->loads;
        self->learnt_changes = learnt_changes;
    }
    return self->uses[control.kind][control.channel - 1][control.number];
}

static void act(wj_midi_mapper *self, wj_midi_control control, unsigned use, const wj_midi_move *move)
{
    wj_osc *osc = self->osc;
    wj_graph_begin_changes(osc->graph);
    for (size_t n = 0; n < count_entries(osc); n++) {
        const wj_midi_mapping *entry = nth_entry(osc, n);
        if (!entry || entry->control.kind != control.kind || use_of(entry) != use ||
            !wj_midi_controls_overlap(entry->control, control))
            continue;
        wj_call call = {osc, .is_dry_run = self->is_dry_run};
        if (wj_midi_act(&call, entry, move) == WJ_OK)
            continue;
        if (!osc->render_ns) {
            wj_call_log_refusal(&call, wj_say_midi_control(control).text, call.error.message);
        } else if (self->refusal.status == WJ_OK) {
            self->refusal = call.error;
            (void)wj_within(&self->refusal, "%s", wj_say_midi_control(control).text);
        }
    }
}

static int compare_serials(const void *a, const void *b)
{
    const wj_midi_fader *first = *(wj_midi_fader *const *)a, *second = *(wj_midi_fader *const *)b;
    return (first->serial > second->serial) - (first->serial < second->serial);
}

static void apply_moves(wj_midi_mapper *self)
{
    qsort((void *)self->moved, self->moved_count, sizeof(wj_midi_fader *), compare_serials);
    for (size_t i = 0; i < self->moved_count; i++) {
        wj_midi_fader *fader = self->moved[i];
        fader->serial = 0;
        act(self, fader->control, BY_FADER,
            &(wj_midi_move){fader->position, fader->low, fader->high, .has_leapt = fader->has_leapt});
    }
    self->moved_count = 0;
}

// The position is kept even if nothing hears it, for a mapping that comes later.
static void move(wj_midi_mapper *self, wj_midi_fader *fader, wj_midi_control control, int position,
                 bool is_heard)
{
    if (position < 0)
        return;
    if (!fader->serial)
        fader->low = fader->high = fader->has_position ? fader->position : position;
    fader->has_leapt =
        (fader->serial && fader->has_leapt) ||
        (fader->has_position && abs(position - fader->position) > leap * wj_midi_travel(control.kind).max);
    fader->control = control;
    fader->has_position = true;
    fader->position = position;
    fader->low = position < fader->low ? position : fader->low;
    fader->high = position > fader->high ? position : fader->high;
    if (!is_heard || !(uses_of(self, control) & BY_FADER))
        return;
    if (!fader->serial)
        self->moved[self->moved_count++] = fader;
    fader->serial = ++self->serial;
}

static void press(wj_midi_mapper *self, wj_midi_control control, wj_midi_move move)
{
    if (!(uses_of(self, control) & BY_BUTTON))
        return;
    apply_moves(self);
    act(self, control, BY_BUTTON, &move);
}

static bool is_for_learning(wj_midi_mapper *self, wj_midi_control control, int value)
{
    return self->osc->learning.to[0] && wj_learn_hear(self->osc, control, value);
}

static void take_controller(wj_midi_mapper *self, wj_midi_control control, int value)
{
    wj_midi_fader *fader = &self->controllers[control.channel - 1][control.number];
    // A pedal passes through many values, and is pressed once. Some buttons send no release.
    const bool is_on = value >= WJ_MIDI_LOWEST_ON;
    const bool is_press = is_on && (fader->position < WJ_MIDI_LOWEST_ON || fader->position == value);
    const bool is_heard = !is_for_learning(self, control, value);
    if (is_heard)
        press(self, control, (wj_midi_move){.is_on = is_on, .is_press = is_press});
    move(self, fader, control, value, is_heard);
    if (control.number >= 2 * WJ_MIDI_PAIRS)
        return;

    const wj_midi_half half = control.number < WJ_MIDI_PAIRS ? WJ_COARSE : WJ_FINE;
    control = (wj_midi_control){WJ_CONTROL_CC14, control.number % WJ_MIDI_PAIRS, control.channel};
    struct wj_wide_fader *wide = &self->pairs[control.channel - 1][control.number];
    move(self, &wide->fader, control, wj_midi_pair_take(&wide->pair, half, value), is_heard);
    wide->heard_ns = wj_osc_now_ns(self->osc);
    self->may_have_waiting_half |= wide->pair.waiting != WJ_NO_HALF;
}

void wj_midi_mapper_take(wj_midi_mapper *mapper, const wj_midi_event *event)
{
    const int kind = event->bytes[0] & 0xF0, channel = (event->bytes[0] & 0x0F) + 1;
    const int number = event->bytes[1] & 0x7F, value = event->bytes[2] & 0x7F;
    const wj_midi_control note = {WJ_CONTROL_NOTE, number, channel},
                          program = {WJ_CONTROL_PROGRAM, number + 1, channel};
    if (!mapper->osc->graph)
        return;
    if (kind == WJ_CONTROLLER)
        take_controller(mapper, (wj_midi_control){WJ_CONTROL_CC, number, channel}, value);
    else if (kind == WJ_NOTE_OFF)
        press(mapper, note, (wj_midi_move){0});
    else if (kind == WJ_NOTE_ON && !is_for_learning(mapper, note, value))
        press(mapper, note, (wj_midi_move){value, .is_on = true, .is_press = true});
    else if (kind == WJ_PROGRAM && !is_for_learning(mapper, program, 0))
        press(mapper, program, (wj_midi_move){.is_on = true, .is_press = true});
}

static void end_lone_waits(wj_midi_mapper *self)
{
    const wj_format *format = &self->osc->graph->format;
    const int64_t oldest_ns = wj_osc_now_ns(self->osc) -
                              (int64_t)((pair_within_s + format->period / format->rate_hz) * WJ_NS_PER_S);
    self->may_have_waiting_half = false;
    for (int channel = 1; channel <= WJ_MIDI_CHANNELS; channel++) {
        for (int number = 0; number < WJ_MIDI_PAIRS; number++) {
            struct wj_wide_fader *wide = &self->pairs[channel - 1][number];
            if (wide->heard_ns <= oldest_ns)
                move(self, &wide->fader, (wj_midi_control){WJ_CONTROL_CC14, number, channel},
                     wj_midi_pair_stop_waiting(&wide->pair), true);
            self->may_have_waiting_half |= wide->pair.waiting != WJ_NO_HALF;
        }
    }
}

void wj_midi_mapper_flush(wj_midi_mapper *mapper)
{
    if (!mapper->osc->graph)
        return;
    if (mapper->may_have_waiting_half)
        end_lone_waits(mapper);
    apply_moves(mapper);
    wj_learn_poll(mapper->osc);
}

bool wj_midi_mapper_is_listening(const wj_midi_mapper *mapper)
{
    const wj_osc *osc = mapper->osc;
    return osc->graph && osc->graph->has_midi_in && (count_entries(osc) > 0 || osc->learning.to[0]);
}
