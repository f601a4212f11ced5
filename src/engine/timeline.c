#include "engine/timeline.h"

#include "base/message.h"
#include "preset/params.h"

#include <stdlib.h>
#include <string.h>

// Does or undoes an edit.
static void exchange(wj_edit *edit, wj_node_spec *spec)
{
    wj_value *value = edit->value;
    if (!value)
        return;
    for (size_t i = 0; i < edit->count; i++) {
        const double held = value->numbers[edit->first + i];
        value->numbers[edit->first + i] = edit->numbers[i];
        edit->numbers[i] = held;
    }
    const bool was_given = value->given;
    value->given = edit->given;
    edit->given = was_given;
    for (size_t row = edit->row; row < spec->rows; row++)
        wj_spec_follow(spec, row);
}

static wj_edit *last_done(const wj_timeline *self)
{
    return self->undone ? self->undone->earlier : self->last;
}

void wj_timeline_seek(wj_timeline *self, wj_node_spec *spec, int64_t time_ns)
{
    for (wj_edit *edit = NULL; (edit = last_done(self)) && edit->due_ns > time_ns; self->undone = edit)
        exchange(edit, spec);
    for (; self->undone && self->undone->due_ns <= time_ns; self->undone = self->undone->later)
        exchange(self->undone, spec);
}

wj_status wj_timeline_record(wj_timeline *self, const wj_target *target, int64_t due_ns, wj_error *error)
{
    wj_edit *earlier = last_done(self);
    if (!target && earlier && !earlier->value && earlier->due_ns == due_ns)
        return WJ_OK;
    const size_t count = !target ? 0 : target->is_part ? 1 : target->value->count;
    wj_edit *edit = malloc(sizeof *edit + count * sizeof(double));
    if (!edit)
        return wj_out_of_memory(error);
    *edit = (wj_edit){earlier, self->undone, due_ns, .count = count};
    if (target) {
        edit->value = target->value;
        edit->row = target->row;
        edit->first = target->part;
        edit->given = target->value->given;
        memcpy(edit->numbers, target->value->numbers + edit->first, count * sizeof(double));
    }
    *(earlier ? &earlier->later : &self->first) = edit;
    *(edit->later ? &edit->later->earlier : &self->last) = edit;
    return WJ_OK;
}

bool wj_timeline_sets_later(const wj_timeline *self, const wj_target *target, int64_t time_ns)
{
    for (const wj_edit *edit = self->last; edit && edit->due_ns > time_ns; edit = edit->earlier)
        if (edit->value == target->value &&
            (!target->is_part || (edit->first <= target->part && target->part < edit->first + edit->count)))
            return true;
    return false;
}

void wj_timeline_mark_stale(wj_timeline *self, int64_t from_ns)
{
    if (!self->is_stale || from_ns < self->stale_from_ns)
        self->stale_from_ns = from_ns;
    self->is_stale = true;
}

int64_t wj_timeline_first_unsent_ns(const wj_timeline *self)
{
    int64_t first_ns = self->inherited_resets ? WJ_AT_ONCE
                       : self->is_stale       ? self->stale_from_ns
                                              : WJ_END_OF_TIME;
    for (const wj_edit *edit = self->first; edit; edit = edit->later)
        if (!edit->value)
            first_ns = wj_earlier_of(first_ns, edit->due_ns);
    return first_ns;
}

static void forget(wj_timeline *self, bool resets, int64_t until_ns)
{
    for (wj_edit *edit = self->first, *later = NULL; edit; edit = later) {
        later = edit->later;
        if (!edit->value != resets || edit->due_ns > until_ns)
            continue;
        *(edit->earlier ? &edit->earlier->later : &self->first) = later;
        *(later ? &later->earlier : &self->last) = edit->earlier;
        free(edit);
    }
}

void wj_timeline_mark_sent(wj_timeline *self, int64_t until_ns)
{
    forget(self, true, until_ns);
    self->inherited_resets = 0;
    if (!self->is_stale || self->stale_from_ns > until_ns)
        return;
    self->is_stale = false;
    for (const wj_edit *edit = self->last; edit && edit->due_ns > until_ns; edit = edit->earlier)
        wj_timeline_mark_stale(self, edit->due_ns);
}

void wj_timeline_prune(wj_timeline *self, int64_t time_ns)
{
    forget(self, false, time_ns);
}

void wj_timeline_clear(wj_timeline *self)
{
    for (wj_edit *edit = self->first, *later = NULL; edit; edit = later) {
        later = edit->later;
        free(edit);
    }
    *self = (wj_timeline){0};
}
