#include "plugins/radar/sar/aperture.h"

#include <inttypes.h>

wj_status wj_aperture_create(wj_node *node, const wj_sar_arithmetic *arithmetic)
{
    const wj_sar_setup *setup = node->setup;
    wj_aperture *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    const size_t pixels = wj_shape_elements(node->out_shape);
    self->arithmetic = arithmetic;
    self->sum = wj_allocate(node, WJ_MEMORY_LOCAL, 2 * pixels, sizeof *self->sum);
    self->bins = wj_allocate(node, WJ_MEMORY_LOCAL, WJ_SAR_GROUP, setup->grid.bins * sizeof *self->bins);
    WJ_TRY(node->error->status);
    self->image = self->sum + pixels;
    return WJ_OK;
}

static wj_sar_pulse locate(const wj_sar_setup *setup, uint64_t place)
{
    if (setup->track)
        return setup->track[place];
    const double *start = setup->rail_start, *step = setup->rail_step, n = (double)place;
    return (wj_sar_pulse){start[0] + n * step[0], start[1] + n * step[1], start[2] + n * step[2], 0};
}

static wj_status project(wj_node *node, wj_aperture *self)
{
    if (self->grouped > 0)
        WJ_TRY(self->arithmetic->project(node, self, self->pulses == self->grouped));
    self->grouped = 0;
    return WJ_OK;
}

// Emits the image, unless it has not changed.
static wj_status emit(wj_node *node, wj_aperture *self)
{
    const wj_sar_setup *setup = node->setup;
    if (self->pulses == self->emitted)
        return WJ_OK;
    WJ_TRY(project(node, self));
    WJ_TRY(self->arithmetic->scale(node, self, 1 / (float)self->pulses));
    self->emitted = self->pulses;
    WJ_TRY(node->host->emit(node, &(wj_batch){1, self->image, &self->stamp}));
    wj_publish(node->host->readout(node, setup->images_row), (double)++self->stamp.index);
    return WJ_OK;
}

static uint64_t pass_of(const wj_sar_setup *setup, wj_stamp stamp)
{
    return setup->length ? (uint64_t)stamp.index / setup->length : 0;
}

// Takes frames from `*next` on, up to the next point at which something has to be done.
static wj_status take_run(wj_node *node, wj_aperture *self, const wj_batch *batch, size_t *next)
{
    const wj_sar_setup *setup = node->setup;
    const size_t first = *next, slot = self->grouped;
    bool is_due = false;
    while (!is_due && self->grouped < WJ_SAR_GROUP && *next < batch->count &&
           pass_of(setup, batch->stamps[*next]) == self->pass) {
        const wj_stamp stamp = batch->stamps[(*next)++];
        const uint64_t place = (uint64_t)stamp.index - self->pass * setup->length;
        self->group[self->grouped++] = locate(setup, place);
        self->stamp.time_s = stamp.time_s;
        self->next_index = stamp.index + 1;
        self->pulses++;
        is_due = place + 1 == setup->length || (setup->emit_every && self->pulses % setup->emit_every == 0);
    }
    WJ_TRY(self->arithmetic->prepare(node, (const wj_complex *)batch->data + first * setup->grid.bins,
                                     *next - first, self->bins + slot * setup->grid.bins));
    wj_publish(node->host->readout(node, setup->pulses_row), (double)self->pulses);
    return is_due ? emit(node, self) : self->grouped == WJ_SAR_GROUP ? project(node, self) : WJ_OK;
}

wj_status wj_aperture_consume(wj_node *node, const wj_batch *batch)
{
    const wj_sar_setup *setup = node->setup;
    wj_aperture *self = node->state;
    for (size_t next = 0; next < batch->count;) {
        const uint64_t pass = pass_of(setup, batch->stamps[next]);
        const bool starts_over = batch->stamps[next].index < self->next_index; // its source was replaced
        if (pass != self->pass || starts_over) {
            WJ_TRY(emit(node, self)); // in case its last pulses were dropped
            if (!setup->repeats && pass > 0) {
                if (!self->has_warned)
                    node->host->warn(node,
                                     "the track ended after %" PRIu64 " pulses; later ones are left out",
                                     setup->length);
                self->has_warned = true;
                return WJ_OK;
            }
            self->pass = pass;
            self->pulses = self->emitted = 0;
        }
        WJ_TRY(take_run(node, self, batch, &next));
    }
    return WJ_OK;
}

wj_status wj_aperture_flush(wj_node *node)
{
    const wj_sar_setup *setup = node->setup;
    wj_aperture *self = node->state;
    if (!setup->repeats && self->pulses > 0 && self->pulses < setup->length)
        node->host->warn(node, "only %" PRIu64 " of the track's %" PRIu64 " pulses came", self->pulses,
                         setup->length);
    return emit(node, self);
}
