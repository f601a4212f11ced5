#include "plugins/radar/sar/pulses.h"

#include "plugins/radar/sar/autofocus.h"
#include "plugins/radar/sar/flight.h"

#include <inttypes.h>

// A pulse without its position, or a position without its pulse.
typedef struct single {
    bool is_waiting;
    int64_t index;
    wj_sar_echo echo;
} single;

typedef struct waiting_room {
    single *seats; // by index, modulo `wait`
    uint64_t waiting, unmet;
    double *readout; // of `unmet`
} waiting_room;

typedef struct imager {
    wj_aperture aperture;
    wj_course course;
    wj_flight flight;
    waiting_room pulses, positions;
    wj_complex *profiles; // local: one for each seat of `pulses`
    bool has_ended, has_warned_of_end, has_warned_of_position;
} imager;

wj_status wj_sar_create(wj_node *node, const wj_sar_arithmetic *arithmetic)
{
    const wj_sar_setup *setup = node->setup;
    imager *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->course = (wj_course){setup->length, setup->repeats};
    self->pulses.seats = wj_allocate(node, WJ_MEMORY_HOST, setup->wait, sizeof(single));
    self->pulses.readout = node->host->readout(node, WJ_SAR_UNMET_PULSES);
    self->positions.seats = wj_allocate(node, WJ_MEMORY_HOST, setup->wait, sizeof(single));
    self->positions.readout = node->host->readout(node, WJ_SAR_UNMET_POSITIONS);
    self->profiles = wj_allocate(node, WJ_MEMORY_LOCAL, setup->wait, setup->grid.bins * sizeof(wj_complex));
    return wj_aperture_create(node, &self->aperture, arithmetic);
}

static void count_unmet(waiting_room *room)
{
    wj_publish(room->readout, (double)++room->unmet);
}

static void give_up(waiting_room *room, size_t seat)
{
    if (room->seats[seat].is_waiting) {
        room->seats[seat].is_waiting = false;
        room->waiting--;
        count_unmet(room);
    }
}

static void sit(waiting_room *room, size_t seat, int64_t index, wj_sar_echo echo)
{
    if (room->seats[seat].index != index)
        give_up(room, seat);
    room->waiting += !room->seats[seat].is_waiting;
    room->seats[seat] = (single){true, index, echo};
}

// Takes the one with this index out of the room, if it is there.
static bool meet(waiting_room *room, size_t seat, int64_t index)
{
    if (!room->seats[seat].is_waiting || room->seats[seat].index != index)
        return false;
    room->seats[seat].is_waiting = false;
    room->waiting--;
    return true;
}

static wj_status pair_pulse(wj_node *node, const wj_complex *profile, int64_t index, wj_sar_echo echo)
{
    const wj_sar_setup *setup = node->setup;
    imager *self = node->state;
    const size_t seat = (uint64_t)index % setup->wait;
    if (node->offline)
        return wj_fail(node->error, WJ_BAD_INPUT, "a render gets no live positions: give 'track' or 'rail'");
    give_up(&self->pulses, seat);
    if (meet(&self->positions, seat, index)) {
        echo.pulse = self->positions.seats[seat].echo.pulse;
        return wj_aperture_add(node, &self->aperture, profile, echo);
    }
    if (self->positions.seats[seat].index < index)
        give_up(&self->positions, seat);
    sit(&self->pulses, seat, index, echo);
    return wj_aperture_copy(node, &self->aperture, profile, self->profiles + seat * setup->grid.bins);
}

static wj_status pair_position(wj_node *node, int64_t index, wj_sar_pulse position)
{
    const wj_sar_setup *setup = node->setup;
    imager *self = node->state;
    const size_t seat = (uint64_t)index % setup->wait;
    if (!meet(&self->pulses, seat, index)) {
        const single *other = &self->positions.seats[seat];
        const int64_t next = self->course.next_index;
        if (index < next && other->is_waiting && other->index >= next)
            count_unmet(&self->positions); // too late, and it must not unseat one that is early
        else
            sit(&self->positions, seat, index, (wj_sar_echo){position});
        return WJ_OK;
    }
    wj_sar_echo echo = self->pulses.seats[seat].echo;
    echo.pulse = position;
    WJ_TRY(wj_aperture_add(node, &self->aperture, self->profiles + seat * setup->grid.bins, echo));
    return self->has_ended && self->pulses.waiting == 0 ? wj_aperture_emit(node, &self->aperture) : WJ_OK;
}

static wj_sar_pulse locate(const wj_sar_setup *setup, uint64_t place)
{
    if (setup->track)
        return setup->track[place];
    const double *start = setup->rail_start, *step = setup->rail_step, n = (double)place;
    return (wj_sar_pulse){start[0] + n * step[0], start[1] + n * step[1], start[2] + n * step[2], 0};
}

// Pulses that are still waiting belong to the old image. Positions may be those of the new one.
static wj_status start_image(wj_node *node, imager *self)
{
    for (size_t seat = 0; self->pulses.waiting > 0; seat++)
        give_up(&self->pulses, seat);
    return wj_aperture_clear(node, &self->aperture);
}

static wj_status take_pulse(wj_node *node, const wj_complex *profile, wj_stamp stamp, const wj_axis *range)
{
    const wj_sar_setup *setup = node->setup;
    imager *self = node->state;
    double time_s = 0;
    const wj_course_place place = setup->times
                                      ? wj_flight_advance(setup, &self->flight, &self->course, stamp, &time_s)
                                      : wj_course_advance(&self->course, stamp.index);
    if (place.starts_over || place.starts_pass)
        WJ_TRY(wj_aperture_emit(node, &self->aperture)); // in case its last pulses were dropped
    if (place.is_past_end) {
        if (!self->has_warned_of_end)
            node->host->warn(node, "the track ended after %" PRIu64 " pulses; later ones are left out",
                             setup->times ? self->aperture.taken : setup->length);
        self->has_warned_of_end = true;
        return WJ_OK;
    }
    if (place.starts_over || (place.starts_pass && !setup->slides)) {
        self->course.taken_before = self->aperture.taken;
        WJ_TRY(start_image(node, self));
    }

    wj_sar_echo echo = {.range_start_m = range->start, .bins_per_m = 1 / range->step, .time_s = stamp.time_s};
    if (setup->wait)
        return pair_pulse(node, profile, stamp.index, echo);
    if (setup->times && isnan(time_s)) {
        wj_flight_pass_over(node, &self->flight);
        return WJ_OK;
    }
    echo.pulse = setup->times ? wj_flight_locate(setup, time_s) : locate(setup, place.at);
    WJ_TRY(wj_aperture_add(node, &self->aperture, profile, echo));
    return place.is_last ? wj_aperture_emit(node, &self->aperture) : WJ_OK;
}

wj_status wj_sar_refresh(wj_node *node)
{
    imager *self = node->state;
    return wj_aperture_move(node, &self->aperture, *(const wj_sar_plane *)node->coefficients);
}

wj_status wj_sar_consume(wj_node *node, const wj_batch *batch)
{
    imager *self = node->state;
    const wj_complex *profiles = batch->data;
    WJ_TRY(wj_sar_refresh(node)); // the first coefficients need not be what `configure` saw
    self->has_ended = false;
    wj_status status = WJ_OK;
    for (size_t i = 0; i < batch->count && status == WJ_OK; i++)
        status = take_pulse(node, profiles + i * self->aperture.grid.bins, batch->stamps[i], batch->axes);
    WJ_TRY(wj_aperture_settle(node, &self->aperture));
    return status;
}

wj_status wj_sar_flush(wj_node *node)
{
    const wj_sar_setup *setup = node->setup;
    imager *self = node->state;
    const uint64_t taken = self->aperture.taken, pulses = self->pulses.unmet + self->pulses.waiting,
                   positions = self->positions.unmet + self->positions.waiting;
    if (!setup->repeats && taken > 0 && taken < setup->length)
        node->host->warn(node, "only %" PRIu64 " of the track's %" PRIu64 " pulses came", taken,
                         setup->length);
    if (pulses > 0 || positions > 0)
        node->host->warn(node, "pulses without a position: %" PRIu64 "; positions without a pulse: %" PRIu64,
                         pulses, positions);
    self->has_ended = true;
    if (!self->aperture.has_changed || setup->emit_every || setup->slides ||
        !wj_course_leaves_out(node, &self->course, taken)) {
        WJ_TRY(wj_aperture_emit(node, &self->aperture));
        wj_coverage_check(node, &self->aperture.coverage, true);
    }
    if (self->aperture.autofocus)
        wj_autofocus_tell(node, self->aperture.autofocus);
    return setup->times ? wj_flight_check(node, &self->flight, self->aperture.stamp.index == 0) : WJ_OK;
}

wj_status wj_sar_receive(wj_node *node, size_t row, const double *numbers)
{
    const wj_sar_setup *setup = node->setup;
    imager *self = node->state;
    if (row == WJ_SAR_RESET) {
        wj_course_reopen(&self->course);
        self->flight.reopens = self->flight.has_ended;
        return start_image(node, self);
    }
    if (row == WJ_SAR_SAVE) {
        self->aperture.has_changed = self->aperture.taken > 0;
        if (!self->aperture.has_changed)
            node->host->warn(node, "there is no pulse in the image, so nothing is saved");
        return wj_aperture_emit(node, &self->aperture);
    }
    if (setup->wait)
        return pair_position(node, (int64_t)numbers[0], (wj_sar_pulse){numbers[1], numbers[2], numbers[3]});
    if (!self->has_warned_of_position)
        node->host->warn(node, "positions are ignored, since there is a '%s'",
                         setup->track ? "track" : "rail");
    self->has_warned_of_position = true;
    return WJ_OK;
}
