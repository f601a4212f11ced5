// Range and speed from a triangle. On a ramp, a target at d that recedes at v appears at d + v f / slope, so
// its peaks on the way up and on the way down lie on either side of it.
//
// A triangle waits until later ones have settled which of its peaks belong together, and what stays in doubt
// is left out.
//
// A profile is a few kilobytes and the pairing is serial, so this runs on the host for both halves.
#include "plugins/radar/negative_range.h"
#include "plugins/radar/range/keys.h"
#include "plugins/radar/range/pairs.h"

#include <string.h>

enum { RANGE_M, SPEED_MPS, LEVEL_DB, FRAME, TIME_S, COLUMNS };
enum { MAX_REPEATS = 3 };
enum { LEAST_WAIT = 16 }; // triangles, for an echo in doubt that has faded to come back

typedef struct wj_pairing {
    wj_axis axis;
    size_t most;
    double max_speed_mps, wave_speed;
    wj_window window;
    double mirror_m;      // where a beat of 0 Hz lies; real frames fold at it, and for I/Q it is NaN
    wj_complex *profiles; // a batch, on the host
    double *scratch;
    float *table, *local_table;
    bool has_first, has_paired;
    int32_t last_edge;
    size_t repeats; // of an edge of the same kind
    int64_t first_index;
    wj_ramp_peaks newest[2];
    wj_trails trails[2];
    wj_stamp stamps[WJ_KEPT_TRIANGLES];
    uint64_t emitted, left_out;
    bool has_warned_of_range;
} pairing;

typedef struct outcome {
    size_t rows, doubts;
    bool may_settle; // a later triangle could tell more
} outcome;

// An echo in doubt keeps its place among the strongest, so that no weaker one is taken for it.
static outcome fill_table(pairing *self, uint64_t number, bool is_end)
{
    wj_triangle seen = {.trails = self->trails,
                        .number = number,
                        .is_end = is_end,
                        .max_speed_mps = self->max_speed_mps,
                        .mirror_m = self->mirror_m};
    wj_triangle_survey(&seen);
    outcome made = {0};
    memset(self->table, 0, self->most * COLUMNS * sizeof *self->table);
    for (int peak = 0; peak < seen.ramps[WJ_UP]->count && made.rows + made.doubts < self->most; peak++) {
        wj_reading sure;
        const wj_verdict verdict = wj_triangle_pair(&seen, peak, &sure);
        if (verdict == WJ_IN_DOUBT) {
            made.doubts++;
            made.may_settle |= seen.drifts[WJ_UP][peak].goes_on || self->trails->count - number <= LEAST_WAIT;
        }
        if (verdict != WJ_PAIRED)
            continue;
        float *row = self->table + made.rows++ * COLUMNS;
        row[RANGE_M] = (float)sure.range_m;
        row[SPEED_MPS] = (float)sure.speed_mps;
        row[LEVEL_DB] = (float)((seen.ramps[WJ_UP]->peaks[peak].level_db +
                                 seen.ramps[WJ_DOWN]->peaks[sure.peaks[WJ_DOWN]].level_db) /
                                2);
        row[FRAME] = (float)self->stamps[number % WJ_KEPT_TRIANGLES].index;
        row[TIME_S] = (float)self->stamps[number % WJ_KEPT_TRIANGLES].time_s;
    }
    return made;
}

static wj_status emit_settled(wj_node *node, bool is_end)
{
    pairing *self = ((wj_range_setup *)node->setup)->pairing;
    while (self->emitted < self->trails[WJ_UP].count) {
        const outcome made = fill_table(self, self->emitted, is_end);
        if (made.may_settle && !is_end && self->trails[WJ_UP].count - self->emitted <= WJ_PEAK_REACH)
            break;
        if (made.doubts > 0 && self->left_out == 0)
            node->host->warn(
                node, "an echo is left out, since it is in doubt which peaks are its own; "
                      "'left_out' counts them, and a lower 'max_speed_mps' leaves fewer to choose from");
        self->left_out += made.doubts;
        wj_publish(node->host->readout(node, LEFT_OUT), (double)self->left_out);
        for (size_t row = 0; row < made.rows; row++)
            wj_warn_of_negative_range(node, &self->axis, self->table[row * COLUMNS + RANGE_M],
                                      &self->has_warned_of_range);
        const wj_stamp *stamp = &self->stamps[self->emitted++ % WJ_KEPT_TRIANGLES];
        WJ_TRY(node->host->upload(node, self->local_table, self->table, wj_shape_bytes(node->out_shape)));
        WJ_TRY(node->host->emit(node,
                                &(wj_batch){1, self->local_table, stamp, &(wj_details){.rows = made.rows}}));
    }
    return WJ_OK;
}

static wj_status finish(wj_node *node)
{
    return emit_settled(node, true);
}

static wj_status take_ramp(wj_node *node, const wj_complex *profile, wj_stamp stamp,
                           const wj_details *details)
{
    const wj_range_setup *setup = node->setup;
    const wj_range_sweep *sweep = &setup->sweep;
    pairing *self = setup->pairing;
    const double from_hz = details->edge > 0 ? sweep->start_hz : sweep->stop_hz;
    const double slope = wj_range_slope(sweep, details), frame_s = sweep->frame_s;
    wj_ramp_peaks *now = &self->newest[details->edge > 0 ? WJ_UP : WJ_DOWN];
    now->time_s = stamp.time_s;
    now->lag_s = from_hz / slope + frame_s / 2;
    now->cell_m = self->wave_speed / (2 * fabs(slope) * frame_s);
    wj_peaks_find(now, profile, &self->axis, self->window, self->scratch);

    const int64_t step = stamp.index - self->first_index;
    const bool completes = details->edge < 0 && self->has_first && (step == 0 || step == 1);
    if (details->edge == self->last_edge && ++self->repeats == MAX_REPEATS && !self->has_paired)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "'targets' needs rising and falling ramps: give the frames 'edge: both'");
    self->last_edge = details->edge;
    self->has_first = details->edge > 0;
    if (self->has_first)
        self->first_index = stamp.index;
    if (!completes)
        return WJ_OK;

    self->has_paired = true;
    // An index channel may number the triangles and not their ramps.
    self->stamps[self->trails[WJ_UP].count % WJ_KEPT_TRIANGLES] =
        (wj_stamp){self->first_index / (step + 1), self->newest[WJ_UP].time_s};
    for (int way = WJ_UP; way <= WJ_DOWN; way++)
        wj_trails_add(&self->trails[way], &self->newest[way], self->max_speed_mps);
    return emit_settled(node, false);
}

static wj_status deliver(wj_node *node, const wj_batch *profiles)
{
    const pairing *self = ((wj_range_setup *)node->setup)->pairing;
    const size_t bins = self->axis.count;
    if (!profiles->details)
        return wj_fail(node->error, WJ_FAILED, "the frames came without the details of their ramps");
    WJ_TRY(node->host->download(node, self->profiles, profiles->data,
                                profiles->count * bins * sizeof(wj_complex)));
    for (size_t i = 0; i < profiles->count; i++)
        WJ_TRY(take_ramp(node, self->profiles + i * bins, profiles->stamps[i], &profiles->details[i]));
    return WJ_OK;
}

static wj_status prepare(wj_node *node)
{
    const wj_range_setup *setup = node->setup;
    pairing *self = setup->pairing;
    self->profiles =
        wj_allocate(node, WJ_MEMORY_HOST, setup->plan.max_batch * setup->plan.bins, sizeof(wj_complex));
    self->scratch = wj_allocate(node, WJ_MEMORY_HOST, setup->plan.bins, sizeof *self->scratch);
    self->table = wj_allocate(node, WJ_MEMORY_HOST, 1, wj_shape_bytes(node->out_shape));
    self->local_table = wj_allocate(node, WJ_MEMORY_LOCAL, 1, wj_shape_bytes(node->out_shape));
    return node->error->status;
}

wj_status wj_range_read_targets(wj_node *node, const wj_value *values)
{
    static const char *const columns[] = {"range_m", "speed_mps", "level_db", "frame", "time_s", NULL};
    wj_range_setup *setup = node->setup;
    wj_shape *shape = node->out_shape;
    if (!setup->sweep.is_triangle || !shape->has_sync || shape->rank != 1)
        return wj_refuse(node, &values[TARGETS],
                         "'targets' needs one channel of a triangle, cut by a 'sync' with 'edge: both'");
    pairing *self = setup->pairing = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->axis = shape->axes[0];
    self->most = wj_count(&values[TARGETS]);
    self->max_speed_mps = wj_number(&values[MAX_SPEED_MPS]);
    self->wave_speed = shape->wave_speed;
    self->window = wj_count(&values[WINDOW]);
    self->mirror_m = setup->plan.is_complex ? (double)NAN : -wj_number(&values[OFFSET_M]);
    setup->finish = finish;
    setup->prepare = prepare;
    setup->deliver = deliver;
    *shape = (wj_shape){.element = WJ_FLOAT32,
                        .rank = 2,
                        .axes = {{"target", "", 1, 1, self->most}, {"column", "", 0, 1, COLUMNS}},
                        .max_batch = 1,
                        .columns = columns};
    return WJ_OK;
}
