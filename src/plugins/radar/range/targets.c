// Range and speed from a triangle. On a ramp, a target at d that recedes at v appears at d + v f / slope, so
// its peaks on the way up and on the way down lie on either side of it.
//
// A profile is a few kilobytes and the pairing is serial, so this runs on the host for both halves.
#include "plugins/radar/negative_range.h"
#include "plugins/radar/range/keys.h"

#include <string.h>

enum { RANGE_M, SPEED_MPS, LEVEL_DB, FRAME, TIME_S, COLUMNS };
enum { SPARE_PEAKS = 4, MAX_PEAKS = 64 + SPARE_PEAKS, MAX_REPEATS = 3 };

// The two peaks of one target differ by no more than this.
static const double max_mismatch_db = 6;

typedef struct peak {
    double range_m, level_db;
} peak;

typedef struct ramp {
    wj_stamp stamp;
    double lag_s; // a peak's shift for each m/s
    size_t count;
    peak peaks[MAX_PEAKS]; // the strongest first
} ramp;

typedef struct wj_pairing {
    wj_axis axis;
    size_t most;
    double max_speed_mps;
    wj_complex *profiles; // a batch, on the host
    float *table, *local_table;
    bool has_first, has_paired;
    int32_t last_edge;
    size_t repeats; // of an edge of the same kind
    ramp first;
    bool has_warned_of_range;
} pairing;

static double power_of(wj_complex value)
{
    return (double)value.re * value.re + (double)value.im * value.im + 1e-60;
}

static void keep_peak(ramp *self, size_t most, peak found)
{
    size_t at = self->count < most ? self->count++ : most;
    for (; at > 0 && self->peaks[at - 1].level_db < found.level_db; at--)
        if (at < most)
            self->peaks[at] = self->peaks[at - 1];
    if (at < most)
        self->peaks[at] = found;
}

// Each is placed between the bins by a parabola through three levels.
static void find_peaks(const pairing *self, const wj_complex *profile, ramp *out)
{
    for (size_t i = 1; i + 1 < self->axis.count; i++) {
        const double before = power_of(profile[i - 1]), here = power_of(profile[i]),
                     after = power_of(profile[i + 1]);
        if (!(here > before && here >= after && isfinite(here)))
            continue;
        const double left = 10 * log10(before / here), right = 10 * log10(after / here);
        const double shift = (left - right) / (2 * (left + right));
        keep_peak(out, self->most + SPARE_PEAKS,
                  (peak){self->axis.start + ((double)i + shift) * self->axis.step,
                         10 * log10(here) - (left - right) * shift / 4});
    }
}

// Each peak of the first ramp, from the strongest down, takes the one of the second that is most like it:
// near in level, and needing little speed. Returns the number of rows.
static size_t pair_peaks(pairing *self, ramp *second, wj_stamp pair)
{
    const ramp *first = &self->first;
    const double between_s = second->stamp.time_s - first->stamp.time_s;
    const double spread_s = first->lag_s - second->lag_s - between_s;
    size_t rows = 0;
    memset(self->table, 0, self->most * COLUMNS * sizeof *self->table);
    for (const peak *a = first->peaks; a < first->peaks + first->count && rows < self->most; a++) {
        peak *best = NULL;
        double least = INFINITY;
        for (peak *b = second->peaks; b < second->peaks + second->count; b++) {
            const double mismatch = fabs(a->level_db - b->level_db) / max_mismatch_db,
                         pace = fabs((a->range_m - b->range_m) / spread_s) / self->max_speed_mps;
            if (mismatch <= 1 && pace <= 1 && mismatch + pace < least) {
                least = mismatch + pace;
                best = b;
            }
        }
        if (!best)
            continue;
        const double speed = (a->range_m - best->range_m) / spread_s;
        float *row = self->table + rows++ * COLUMNS;
        row[RANGE_M] = (float)(a->range_m + speed * (between_s / 2 - first->lag_s));
        row[SPEED_MPS] = (float)speed;
        row[LEVEL_DB] = (float)((a->level_db + best->level_db) / 2);
        row[FRAME] = (float)pair.index;
        row[TIME_S] = (float)pair.time_s;
        *best = second->peaks[--second->count];
    }
    return rows;
}

static wj_status take_ramp(wj_node *node, const wj_complex *profile, wj_stamp stamp,
                           const wj_details *details)
{
    const wj_range_setup *setup = node->setup;
    const wj_range_sweep *sweep = &setup->sweep;
    pairing *self = setup->pairing;
    const double from_hz = details->edge > 0 ? sweep->start_hz : sweep->stop_hz;
    ramp now = {stamp,
                from_hz / wj_range_slope(sweep, details) + setup->plan.samples / (2 * sweep->sample_hz)};
    find_peaks(self, profile, &now);

    const int64_t step = stamp.index - self->first.stamp.index;
    const bool completes = details->edge < 0 && self->has_first && (step == 0 || step == 1);
    if (details->edge == self->last_edge && ++self->repeats == MAX_REPEATS && !self->has_paired)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "'targets' needs rising and falling ramps: give the frames 'edge: both'");
    self->last_edge = details->edge;
    self->has_first = details->edge > 0;
    if (self->has_first)
        self->first = now;
    if (!completes)
        return WJ_OK;

    self->has_paired = true;
    // An index channel may number the triangles and not their ramps.
    const wj_stamp pair = {self->first.stamp.index / (step + 1), self->first.stamp.time_s};
    const wj_details filled = {.rows = pair_peaks(self, &now, pair)};
    for (size_t row = 0; row < filled.rows; row++)
        wj_warn_of_negative_range(node, &self->axis, self->table[row * COLUMNS + RANGE_M],
                                  &self->has_warned_of_range);
    WJ_TRY(node->host->upload(node, self->local_table, self->table, wj_shape_bytes(node->out_shape)));
    return node->host->emit(node, &(wj_batch){1, self->local_table, &pair, &filled});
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
    setup->prepare = prepare;
    setup->deliver = deliver;
    *shape = (wj_shape){.element = WJ_FLOAT32,
                        .rank = 2,
                        .axes = {{"target", "", 1, 1, self->most}, {"column", "", 0, 1, COLUMNS}},
                        .max_batch = 1,
                        .columns = columns};
    return WJ_OK;
}
