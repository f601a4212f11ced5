#include "engine/timed_number.h"

#include "base/clock.h"

#include <warpjack/plugin.h>

#include <string.h>

void wj_timed_number_init(wj_timed_number *self)
{
    memset(self, 0, sizeof *self);
    self->timed.memory = self->memory + -(uintptr_t)self->memory % WJ_COMMAND_ALIGNMENT;
    self->timed.capacity = WJ_TIMED_NUMBER_BYTES;
}

static void set(wj_timed_number *self, double number, int64_t due_ns, int64_t from_ns)
{
    const wj_command command = {WJ_COMMAND_NUMBER, due_ns, .bytes = sizeof number};
    if (from_ns >= self->latest_ns) {
        self->latest = number;
        self->latest_ns = from_ns;
    }
    // The queue fills when no period is played, and then only the last value matters.
    if (due_ns != WJ_AT_ONCE && wj_command_queue_add(&self->timed, &command, &number)) {
        wj_command_queue_commit(&self->timed);
    } else {
        self->untimed = number;
        self->untimed_ns = from_ns == self->untimed_ns ? from_ns + 1 : from_ns;
    }
}

void wj_timed_number_set(wj_timed_number *self, double number, int64_t due_ns)
{
    set(self, number, due_ns, due_ns == WJ_AT_ONCE ? wj_now_ns() : due_ns);
}

void wj_timed_number_set_as_of(wj_timed_number *self, double number, int64_t now_ns)
{
    set(self, number, WJ_AT_ONCE, now_ns);
}

WJ_REALTIME double wj_timed_number_read(wj_timed_number *self, int64_t begin_ns)
{
    const int64_t untimed_ns = self->untimed_ns;
    if (untimed_ns != self->seen_untimed_ns && untimed_ns >= self->taken_ns) {
        self->now = self->untimed;
        self->now_ns = self->seen_untimed_ns = untimed_ns;
    }
    wj_command_pass pass = wj_command_pass_start(&self->timed, begin_ns);
    for (wj_command *command = NULL; (command = wj_command_pass_next(&pass)); command->is_taken = true) {
        if (command->due_ns >= self->now_ns) {
            memcpy(&self->now, command->data, sizeof self->now);
            self->now_ns = self->taken_ns = command->due_ns;
        }
    }
    wj_command_queue_release(&self->timed);
    return self->now;
}
