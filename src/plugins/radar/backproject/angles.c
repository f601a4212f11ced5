// Which frame goes into which image, and when an image is emitted, for both halves of `backproject`.
#include "plugins/radar/backproject/backproject.h"
#include "plugins/radar/course.h"

#include <inttypes.h>

typedef struct projector {
    wj_backproject_adder *add;
    wj_backproject_run run; // not added yet
    wj_course course;
    uint64_t taken;   // into this image
    bool has_changed; // since it was last emitted
    bool has_warned;
    wj_stamp stamp; // of the next image
} projector;

wj_status wj_backproject_create(wj_node *node, wj_backproject_adder *add)
{
    const wj_backproject_setup *setup = node->setup;
    projector *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    const size_t values = setup->table.points * setup->table.parts;
    self->add = add;
    self->course = (wj_course){setup->table.angles, setup->repeats};
    self->run.sums = wj_allocate(node, WJ_MEMORY_LOCAL, values, sizeof *self->run.sums);
    self->run.image = wj_allocate(node, WJ_MEMORY_LOCAL, values, sizeof *self->run.image);
    return node->error->status;
}

static wj_status settle(wj_node *node, projector *self)
{
    const wj_backproject_run run = self->run;
    self->run.count = 0;
    if (run.count > 0)
        WJ_TRY(self->add(node, &run));
    wj_publish(node->host->readout(node, WJ_BACKPROJECT_ANGLES), (double)self->taken);
    return WJ_OK;
}

// Emits the image, unless it has not changed.
static wj_status emit(wj_node *node, projector *self)
{
    if (!self->has_changed)
        return WJ_OK;
    WJ_TRY(settle(node, self));
    self->has_changed = false;
    WJ_TRY(node->host->emit(node, &(wj_batch){1, self->run.image, &self->stamp}));
    wj_publish(node->host->readout(node, WJ_BACKPROJECT_IMAGES), (double)++self->stamp.index);
    return WJ_OK;
}

static wj_status take_frame(wj_node *node, projector *self, const float *frame, wj_stamp stamp)
{
    const wj_backproject_setup *setup = node->setup;
    const wj_course_place place = wj_course_advance(&self->course, stamp.index);
    if (place.starts_over || place.starts_pass)
        WJ_TRY(emit(node, self)); // in case its last frames were dropped
    if (place.is_past_end) {
        if (!self->has_warned)
            node->host->warn(node, "the table ended after %zu angles; later frames are left out",
                             setup->table.angles);
        self->has_warned = true;
        return WJ_OK;
    }
    if (place.starts_over || place.starts_pass) {
        self->course.taken_before = self->taken;
        self->taken = 0;
    }

    wj_backproject_run *run = &self->run;
    if (run->count == 0 || run->count == WJ_BACKPROJECT_RUN || place.at != run->first_angle + run->count) {
        WJ_TRY(settle(node, self));
        *run = (wj_backproject_run){frame, place.at, 0, self->taken == 0, run->sums, run->image};
    }
    run->count++;
    self->taken++;
    self->stamp.time_s = stamp.time_s;
    self->has_changed = true;
    return place.is_last || (setup->emit_every && self->taken % setup->emit_every == 0) ? emit(node, self)
                                                                                        : WJ_OK;
}

wj_status wj_backproject_consume(wj_node *node, const wj_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        WJ_TRY(
            take_frame(node, node->state, wj_batch_part(batch, node->in_shape, i, 1).data, batch->stamps[i]));
    return settle(node, node->state);
}

wj_status wj_backproject_flush(wj_node *node)
{
    const wj_backproject_setup *setup = node->setup;
    projector *self = node->state;
    if (!setup->repeats && self->taken > 0 && self->taken < setup->table.angles)
        node->host->warn(node, "only %" PRIu64 " of the table's %zu angles came", self->taken,
                         setup->table.angles);
    return self->has_changed && !setup->emit_every && wj_course_leaves_out(node, &self->course, self->taken)
               ? WJ_OK
               : emit(node, self);
}

wj_status wj_backproject_receive(wj_node *node, size_t row, const double *numbers)
{
    (void)numbers;
    projector *self = node->state;
    if (row == WJ_BACKPROJECT_RESET) {
        wj_course_reopen(&self->course);
        self->taken = 0;
        self->has_changed = false;
        return settle(node, self);
    }
    self->has_changed = self->taken > 0;
    if (!self->has_changed)
        node->host->warn(node, "there is no angle in the image, so nothing is saved");
    return emit(node, self);
}
