#include "plugins/radar/doppler/mapper.h"

#include <math.h>
#include <string.h>

static void forget_pulses(wj_mapper *self)
{
    for (uint32_t slot = 0; slot < self->plan.pulses; slot++)
        self->held[slot].index = -1;
    self->next_map = self->next_pulse = self->skipped = 0;
    self->pace = (wj_pace){.last.index = -1};
}

wj_status wj_mapper_create(wj_node *node, size_t rows)
{
    wj_mapper *self = node->setup;
    const wj_doppler_plan plan = self->plan;
    self->ring = wj_allocate(node, WJ_MEMORY_LOCAL, plan.cells, plan.pulses * sizeof(wj_complex));
    self->padded = wj_allocate(node, WJ_MEMORY_LOCAL, rows, plan.fft_size * sizeof(wj_complex));
    self->transformed = wj_allocate(node, WJ_MEMORY_LOCAL, rows, plan.fft_size * sizeof(wj_complex));
    self->map = wj_allocate(node, WJ_MEMORY_LOCAL, plan.cells, plan.fft_size * sizeof(wj_complex));
    self->fft = node->host->plan_fft(node, self->kind, plan.fft_size, rows);
    forget_pulses(self);
    return node->error->status;
}

static wj_status emit_map(wj_node *node, const wj_axis *pulse_axes, wj_stamp stamp, double interval_s)
{
    const wj_mapper *self = node->setup;
    const uint32_t rank = node->out_shape->rank, zero = self->plan.fft_size / 2;
    wj_axis axes[WJ_MAX_AXES];
    memcpy(axes, pulse_axes, (rank - 2) * sizeof *axes);
    axes[rank - 1] = pulse_axes[rank - 2];
    wj_axis *speed = &axes[rank - 2];
    *speed = node->out_shape->axes[rank - 2];
    speed->step = self->half_wave_m / (interval_s * self->plan.fft_size);
    speed->start = -speed->step * zero;
    return node->host->emit(node, &(wj_batch){1, self->map, &stamp, NULL, axes});
}

// A map that has lost most of its pulses would show targets at the wrong speed, so it is dropped too.
static wj_status make_map(wj_node *node, const wj_axis *pulse_axes, int64_t map)
{
    wj_mapper *self = node->setup;
    const int64_t pulses = self->plan.pulses, start = map * self->hop;
    wj_stamp first = {0}, last = {0};
    int64_t present = 0;
    for (int64_t i = 0; i < pulses; i++) {
        const wj_stamp stamp = self->held[(start + i) % pulses];
        const bool is_here = stamp.index == start + i;
        const float weight = is_here ? self->window[i] : 0;
        self->has_new_weights |= weight != self->weights[i];
        self->weights[i] = weight;
        first = is_here && present == 0 ? stamp : first;
        last = is_here ? stamp : last;
        present += is_here;
    }
    if (present < 2 || 2 * present < pulses)
        return WJ_OK;
    const double interval_s = self->interval_s > 0
                                  ? self->interval_s
                                  : (last.time_s - first.time_s) / (double)(last.index - first.index);
    if (interval_s <= 0)
        return wj_fail(node->error, WJ_BAD_INPUT, "the pulses carry no times, so give 'interval_ms'");
    WJ_TRY(self->transform(node, (uint32_t)(start % pulses)));
    self->has_new_weights = false;
    self->has_made_map = true;
    const double time_s = self->sets_times ? (double)start * interval_s
                                           : first.time_s - (double)(first.index - start) * interval_s;
    return emit_map(node, pulse_axes, (wj_stamp){map, time_s > 0 ? time_s : 0}, interval_s);
}

// Makes the maps that end before pulse `end`.
static wj_status make_maps(wj_node *node, const wj_axis *pulse_axes, int64_t end)
{
    wj_mapper *self = node->setup;
    const int64_t complete = end < self->plan.pulses ? 0 : (end - self->plan.pulses) / self->hop + 1;
    for (int64_t map = self->next_map; map < complete && map * self->hop < self->next_pulse; map++)
        WJ_TRY(make_map(node, pulse_axes, map));
    self->next_map = complete > self->next_map ? complete : self->next_map;
    return WJ_OK;
}

// The pace after one more pulse. It breaks where the pulse is late by most of the mean interval, as after a
// pause. Up and down ramps may differ, so one interval alone says little, and may itself have been a pause.
static wj_pace follow_pace(const wj_mapper *self, wj_stamp stamp)
{
    const wj_pace pace = self->pace;
    // A fixed interval needs no times, and the stream may have begun in the middle of a ramp.
    if (self->interval_s > 0 || pace.last.index < 0 || pace.last.time_s <= 0)
        return (wj_pace){stamp, stamp};
    const double known = (double)(pace.last.index - pace.first.index),
                 steps = (double)(stamp.index - pace.last.index);
    if (known == 0)
        return (wj_pace){pace.first, stamp};
    const double intervals =
        (stamp.time_s - pace.last.time_s) * known / (pace.last.time_s - pace.first.time_s);
    const bool breaks =
        intervals - steps > (known > 1 ? 0.75 : 2) * sqrt(steps) || (known == 1 && intervals < steps / 3);
    return (wj_pace){breaks ? stamp : pace.first, stamp, breaks};
}

// Gives a pulse its place. After a break, that is the start of the first map that shares no pulse with those
// before it.
static int64_t take_pulse(wj_mapper *self, wj_stamp stamp)
{
    self->pace = follow_pace(self, stamp);
    if (self->pace.breaks) {
        const int64_t hop = self->hop, end = (self->next_pulse - 1) / hop * hop + self->plan.pulses;
        const int64_t least = stamp.index + self->skipped > end ? stamp.index + self->skipped : end;
        self->skipped = (least + hop - 1) / hop * hop - stamp.index;
    }
    return stamp.index + self->skipped;
}

// Takes the pulses after `first` that can be stored with it, and returns how many they all are: they follow
// each other, and neither the ring nor a map ends among them.
static size_t take_run(wj_mapper *self, const wj_batch *batch, size_t first, int64_t place)
{
    const int64_t pulses = self->plan.pulses;
    const int64_t ring_end = place - place % pulses + pulses, map_end = self->next_map * self->hop + pulses;
    size_t count = 1;
    for (int64_t next = place + 1; first + count < batch->count && next < ring_end && next < map_end;
         next++) {
        const wj_stamp stamp = batch->stamps[first + count];
        if (stamp.index + self->skipped != next || follow_pace(self, stamp).breaks)
            break;
        take_pulse(self, stamp);
        count++;
    }
    return count;
}

wj_status wj_mapper_consume(wj_node *node, const wj_batch *batch)
{
    wj_mapper *self = node->setup;
    for (size_t i = 0, count = 0; i < batch->count; i += count) {
        const wj_stamp stamp = batch->stamps[i];
        count = 1;
        if (stamp.index < 0)
            continue;
        if (stamp.index <= self->pace.last.index) // the source has started again
            forget_pulses(self);
        const int64_t place = take_pulse(self, stamp);
        WJ_TRY(make_maps(node, batch->axes, place));
        if (self->pace.breaks)
            self->next_map = place / self->hop;
        const uint32_t slot = (uint32_t)(place % self->plan.pulses);
        count = take_run(self, batch, i, place);
        WJ_TRY(self->store(node, slot, (const wj_complex *)batch->data + i * self->plan.cells, count));
        for (size_t n = 0; n < count; n++)
            self->held[slot + n] = (wj_stamp){place + (int64_t)n, batch->stamps[i + n].time_s};
        self->next_pulse = place + (int64_t)count;
        WJ_TRY(make_maps(node, batch->axes, self->next_pulse));
    }
    return WJ_OK;
}

wj_status wj_mapper_flush(wj_node *node)
{
    const wj_mapper *self = node->setup;
    if (!self->has_made_map && self->skipped > 0)
        node->host->warn(node,
                         "a map takes %u pulses, and not half as many came between two pauses; lower "
                         "'pulses', or give 'interval_ms' if their times are not their own",
                         self->plan.pulses);
    else if (!self->has_made_map && self->next_pulse > 0 && self->next_pulse < self->plan.pulses)
        node->host->warn(
            node, "a map takes %u pulses, but only %u came; lower 'pulses', or check the frames' shape",
            self->plan.pulses, (uint32_t)self->next_pulse);
    return WJ_OK;
}
