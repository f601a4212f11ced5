// Range and speed from a triangle. On a ramp, a target at d that recedes at v appears at d + v f / slope, so
// its peaks on the way up and on the way down lie on either side of it.
//
// One triangle cannot tell which peaks of like strength belong together. But each pairing implies a speed,
// and only the true one agrees with how its peaks drift from triangle to triangle. So a triangle waits until
// the drifts leave one reading of each peak, and what stays in doubt is left out.
//
// A profile is a few kilobytes and the pairing is serial, so this runs on the host for both halves.
#include "plugins/radar/negative_range.h"
#include "plugins/radar/range/keys.h"
#include "plugins/radar/range/peaks.h"

#include <string.h>

enum { RANGE_M, SPEED_MPS, LEVEL_DB, FRAME, TIME_S, COLUMNS };
enum { UP, DOWN };
enum { MAX_REPEATS = 3 };

// A speed agrees with a drift within so many of its errors, plus the speed that parts the peaks by so many
// cells.
static const double most_errors = 4, slack_cells = 0.75;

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

typedef struct triangle {
    const wj_ramp_peaks *ramps[2];
    wj_drift drifts[2][WJ_MOST_PEAKS];
    double between_s, spread_s; // the second is how far the peaks part for each m/s
    double slack_mps;
    double mirror_m;
} triangle;

// One way to take two peaks for a target.
typedef struct reading {
    int peaks[2];
    double range_m, speed_mps;
    bool fits; // their drifts
} reading;

// Those that one peak can be part of.
typedef struct readings {
    size_t partners, fitting;
    reading plain, fit; // the last of each
} readings;

// With real frames, a target that is nearer than its Doppler shift has its nearer peak folded.
static reading read_pair(const triangle *self, int up, int down, bool is_folded)
{
    double at_m[] = {self->ramps[UP]->peaks[up].range_m, self->ramps[DOWN]->peaks[down].range_m};
    wj_drift drifts[] = {self->drifts[UP][up], self->drifts[DOWN][down]};
    const int nearer = at_m[UP] < at_m[DOWN] ? UP : DOWN;
    if (is_folded) {
        at_m[nearer] = 2 * self->mirror_m - at_m[nearer];
        drifts[nearer].speed_mps *= -1;
    }
    const double speed = (at_m[UP] - at_m[DOWN]) / self->spread_s;
    reading made = {
        {up, down}, at_m[UP] + speed * (self->between_s / 2 - self->ramps[UP]->lag_s), speed, true};
    for (int way = UP; way <= DOWN; way++)
        made.fits &=
            fabs(speed - drifts[way].speed_mps) <= most_errors * drifts[way].error_mps + self->slack_mps;
    return made;
}

static readings list_readings(const triangle *self, int way, int peak, double max_speed_mps)
{
    readings found = {0};
    for (int other = 0; other < self->ramps[!way]->count; other++) {
        const int up = way == UP ? peak : other, down = way == UP ? other : peak;
        const wj_peak *a = &self->ramps[UP]->peaks[up], *b = &self->ramps[DOWN]->peaks[down];
        // Within a cell of the mirror, the two readings are the same.
        const bool may_fold = fmin(a->range_m, b->range_m) > self->mirror_m + self->ramps[UP]->cell_m;
        for (int folds = 0; folds <= may_fold && fabs(a->level_db - b->level_db) <= WJ_PEAK_MISMATCH_DB;
             folds++) {
            const reading one = read_pair(self, up, down, folds);
            if (!(fabs(one.speed_mps) <= max_speed_mps))
                break;
            found.partners += !folds;
            found.plain = folds ? found.plain : one;
            found.fitting += one.fits;
            found.fit = one.fits ? one : found.fit;
        }
    }
    return found;
}

// Two peaks that have no other partner, and drift together, are a pair at any speed. That keeps the rows of a
// radar whose sync is inverted or whose ramps do not match, which show the user what to correct.
static const reading *settle(const triangle *self, const readings *found, double max_speed_mps)
{
    const reading *only = found->fitting > 0 ? &found->fit : &found->plain;
    const readings back = list_readings(self, DOWN, only->peaks[DOWN], max_speed_mps);
    if (found->fitting > 0)
        return found->fitting == 1 && back.fitting == 1 ? only : NULL;
    const wj_drift up = self->drifts[UP][only->peaks[UP]], down = self->drifts[DOWN][only->peaks[DOWN]];
    const bool drift_together = fabs(up.speed_mps - down.speed_mps) <=
                                most_errors * hypot(up.error_mps, down.error_mps) + self->slack_mps;
    return found->partners == 1 && back.partners == 1 && drift_together ? only : NULL;
}

static void survey(const pairing *self, uint64_t number, triangle *out)
{
    for (int way = UP; way <= DOWN; way++) {
        out->ramps[way] = &self->trails[way].ramps[number % WJ_KEPT_TRIANGLES];
        for (int peak = 0; peak < out->ramps[way]->count; peak++)
            out->drifts[way][peak] = wj_trails_drift(&self->trails[way], number, peak);
    }
    out->between_s = out->ramps[DOWN]->time_s - out->ramps[UP]->time_s;
    out->spread_s = out->ramps[UP]->lag_s - out->ramps[DOWN]->lag_s - out->between_s;
    out->slack_mps = slack_cells * out->ramps[UP]->cell_m / fabs(out->spread_s);
    out->mirror_m = self->mirror_m;
}

typedef struct outcome {
    size_t rows, doubts;
    bool may_settle; // a later triangle could tell more
} outcome;

// An echo in doubt keeps its place among the strongest, so that no weaker one is taken for it.
static outcome fill_table(pairing *self, uint64_t number)
{
    triangle seen;
    survey(self, number, &seen);
    outcome made = {0};
    memset(self->table, 0, self->most * COLUMNS * sizeof *self->table);
    for (int peak = 0; peak < seen.ramps[UP]->count && made.rows + made.doubts < self->most; peak++) {
        const readings found = list_readings(&seen, UP, peak, self->max_speed_mps);
        if (found.partners == 0)
            continue;
        const reading *sure = settle(&seen, &found, self->max_speed_mps);
        if (!sure) {
            made.doubts++;
            made.may_settle |= seen.drifts[UP][peak].goes_on;
            continue;
        }
        float *row = self->table + made.rows++ * COLUMNS;
        row[RANGE_M] = (float)sure->range_m;
        row[SPEED_MPS] = (float)sure->speed_mps;
        row[LEVEL_DB] = (float)((seen.ramps[UP]->peaks[peak].level_db +
                                 seen.ramps[DOWN]->peaks[sure->peaks[DOWN]].level_db) /
                                2);
        row[FRAME] = (float)self->stamps[number % WJ_KEPT_TRIANGLES].index;
        row[TIME_S] = (float)self->stamps[number % WJ_KEPT_TRIANGLES].time_s;
    }
    return made;
}

static wj_status emit_settled(wj_node *node, bool is_end)
{
    pairing *self = ((wj_range_setup *)node->setup)->pairing;
    while (self->emitted < self->trails[UP].count) {
        const outcome made = fill_table(self, self->emitted);
        if (made.may_settle && !is_end && self->trails[UP].count - self->emitted <= WJ_PEAK_REACH)
            break;
        if (made.doubts > 0 && self->left_out == 0)
            node->host->warn(node, "an echo is left out, since its peaks could be paired in several ways; "
                                   "'left_out' counts them, and a lower 'max_speed_mps' leaves fewer ways");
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
    const double slope = wj_range_slope(sweep, details), frame_s = setup->plan.samples / sweep->sample_hz;
    wj_ramp_peaks *now = &self->newest[details->edge > 0 ? UP : DOWN];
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
    self->stamps[self->trails[UP].count % WJ_KEPT_TRIANGLES] =
        (wj_stamp){self->first_index / (step + 1), self->newest[UP].time_s};
    for (int way = UP; way <= DOWN; way++)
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
