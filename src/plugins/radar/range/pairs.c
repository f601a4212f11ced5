#include "plugins/radar/range/pairs.h"

#include <math.h>

// In triangles: the shortest trails that count, for a drift, for a lone pair, and for one that accelerates.
enum { SHORTEST_TRAIL = 3, SHORTEST_LONE_TRAIL = 5, SHORTEST_BENT_TRAIL = 16 };
// A course needs so many sightings, with no longer gap between them.
enum { FEWEST_SIGHTINGS = 4, LONGEST_GAP = 8 };

// A speed fits a drift within so many of its errors, plus the speed that parts the peaks by so many cells.
static const double most_errors = 4, slack_cells = 0.75;
// A drift bears a speed out if it is this near to it, and has no greater error than this, in such cells.
static const double near_cells = 0.75, sure_cells = 1.5;
// Merging may have changed a peak's level by this much.
static const double merged_db = 2 * WJ_PEAK_MISMATCH_DB;

// How far a sighting may be from the place and level that are expected.
typedef struct latitude {
    double cells, db;
} latitude;

// Peaks with no other partner get more, since a real echo fades and wanders.
static const latitude in_crowd = {0.3, 12}, alone = {0.6, 20};

// Those that one peak can be part of.
typedef struct readings {
    size_t partners, fitting;
    size_t neighbours;     // the partners, and the peaks that could be one but for merging
    wj_reading plain, fit; // the last of each
} readings;

void wj_triangle_survey(wj_triangle *self)
{
    for (int way = WJ_UP; way <= WJ_DOWN; way++) {
        self->ramps[way] = &self->trails[way].ramps[self->number % WJ_KEPT_TRIANGLES];
        for (int peak = 0; peak < self->ramps[way]->count; peak++)
            self->drifts[way][peak] = wj_trails_drift(&self->trails[way], self->number, peak);
    }
    const wj_ramp_peaks *up = self->ramps[WJ_UP], *down = self->ramps[WJ_DOWN];
    self->between_s = down->time_s - up->time_s;
    self->spread_s = up->lag_s - down->lag_s - self->between_s;
    self->cell_mps = up->cell_m / fabs(self->spread_s);
}

// With real frames, a target that is nearer than its Doppler shift has its nearer peak folded.
static wj_reading read_pair(const wj_triangle *self, int up, int down, bool is_folded)
{
    wj_reading made = {{up, down},
                       {self->ramps[WJ_UP]->peaks[up].range_m, self->ramps[WJ_DOWN]->peaks[down].range_m},
                       {self->drifts[WJ_UP][up].speed_mps, self->drifts[WJ_DOWN][down].speed_mps}};
    const int nearer = made.at_m[WJ_UP] < made.at_m[WJ_DOWN] ? WJ_UP : WJ_DOWN;
    if (is_folded) {
        made.at_m[nearer] = 2 * self->mirror_m - made.at_m[nearer];
        made.drifts_mps[nearer] *= -1;
    }
    made.speed_mps = (made.at_m[WJ_UP] - made.at_m[WJ_DOWN]) / self->spread_s;
    made.range_m = made.at_m[WJ_UP] + made.speed_mps * (self->between_s / 2 - self->ramps[WJ_UP]->lag_s);
    return made;
}

static bool fits_drifts(const wj_triangle *self, const wj_reading *one)
{
    bool fits = true;
    for (int way = WJ_UP; way <= WJ_DOWN; way++)
        fits &= fabs(one->speed_mps - one->drifts_mps[way]) <=
                most_errors * self->drifts[way][one->peaks[way]].error_mps + slack_cells * self->cell_mps;
    return fits;
}

static readings list_readings(const wj_triangle *self, int way, int peak)
{
    readings found = {0};
    for (int other = 0; other < self->ramps[!way]->count; other++) {
        const int up = way == WJ_UP ? peak : other, down = way == WJ_UP ? other : peak;
        const wj_peak *a = &self->ramps[WJ_UP]->peaks[up], *b = &self->ramps[WJ_DOWN]->peaks[down];
        const double mismatch_db = fabs(a->level_db - b->level_db);
        // Within a cell of the mirror, the two readings are the same.
        const bool may_fold = fmin(a->range_m, b->range_m) > self->mirror_m + self->ramps[WJ_UP]->cell_m;
        for (int folds = 0; folds <= may_fold && mismatch_db <= merged_db; folds++) {
            const wj_reading one = read_pair(self, up, down, folds);
            if (!(fabs(one.speed_mps) <= self->max_speed_mps))
                break;
            found.neighbours += !folds;
            if (mismatch_db > WJ_PEAK_MISMATCH_DB)
                break;
            found.partners += !folds;
            found.plain = folds ? found.plain : one;
            if (fits_drifts(self, &one)) {
                found.fitting++;
                found.fit = one;
            }
        }
    }
    return found;
}

// Whether both peaks are, in another triangle, where this speed takes them.
static bool is_sighted(const wj_triangle *self, const wj_reading *one, uint64_t other, const latitude *within)
{
    bool is_seen = true;
    for (int way = WJ_UP; is_seen && way <= WJ_DOWN; way++) {
        const wj_ramp_peaks *ramp = &self->trails[way].ramps[other % WJ_KEPT_TRIANGLES];
        const double moved_m = one->at_m[way] + one->speed_mps * (ramp->time_s - self->ramps[way]->time_s);
        const double at_m = moved_m < self->mirror_m ? 2 * self->mirror_m - moved_m : moved_m;
        const double level_db = self->ramps[way]->peaks[one->peaks[way]].level_db;
        is_seen = false;
        for (const wj_peak *peak = ramp->peaks; peak < ramp->peaks + ramp->count; peak++)
            is_seen |= fabs(peak->range_m - at_m) < within->cells * ramp->cell_m &&
                       fabs(peak->level_db - level_db) <= within->db;
    }
    return is_seen;
}

// Unlike a trail, this goes on past a few triangles in which the peaks have faded, or merged with others.
// After more, a sighting may well be of other echoes. It must go on until a speed that is a cell off would
// lose them.
static bool keeps_course(const wj_triangle *self, const wj_reading *one, const latitude *within)
{
    int sightings = 0;
    double farthest_s = 0;
    for (int side = -1; side <= 1; side += 2) {
        for (int64_t away = 1, last = 0; away <= WJ_PEAK_REACH && away - last - 1 <= LONGEST_GAP; away++) {
            const uint64_t other = self->number + (uint64_t)(side * away); // wraps before the first
            if (other >= self->trails->count || !is_sighted(self, one, other, within))
                continue;
            const double time_s = self->trails[WJ_UP].ramps[other % WJ_KEPT_TRIANGLES].time_s;
            farthest_s = fmax(farthest_s, fabs(time_s - self->ramps[WJ_UP]->time_s));
            sightings++;
            last = away;
        }
    }
    return sightings >= FEWEST_SIGHTINGS && farthest_s >= within->cells * fabs(self->spread_s);
}

static bool is_borne_out(const wj_triangle *self, const wj_reading *one)
{
    bool drifts_so = true;
    for (int way = WJ_UP; way <= WJ_DOWN; way++) {
        const wj_drift *drift = &self->drifts[way][one->peaks[way]];
        drifts_so &= drift->seen >= SHORTEST_TRAIL && drift->error_mps <= sure_cells * self->cell_mps &&
                     fabs(one->speed_mps - one->drifts_mps[way]) <= near_cells * self->cell_mps;
    }
    return drifts_so || keeps_course(self, one, &in_crowd);
}

// Two peaks that have no other neighbour, and keep drifting together, are a pair at any speed. That keeps the
// rows of a radar whose sync is inverted or whose ramps do not match, which show the user what to correct.
// Those of a target that accelerates drift apart, with its speed between theirs.
static bool is_lone_pair(const wj_triangle *self, const readings *found)
{
    const int *peaks = found->plain.peaks;
    const wj_drift up = self->drifts[WJ_UP][peaks[WJ_UP]], down = self->drifts[WJ_DOWN][peaks[WJ_DOWN]];
    const uint64_t shortest =
        self->is_end && self->trails->count < SHORTEST_LONE_TRAIL ? self->trails->count : SHORTEST_LONE_TRAIL;
    const double slack_mps = most_errors * hypot(up.error_mps, down.error_mps) + slack_cells * self->cell_mps;
    const double apart_mps = fabs(up.speed_mps - down.speed_mps),
                 mean_mps = (up.speed_mps + down.speed_mps) / 2;
    const bool accelerates = up.seen >= SHORTEST_BENT_TRAIL && down.seen >= SHORTEST_BENT_TRAIL &&
                             fabs(found->plain.speed_mps - mean_mps) <= apart_mps / 2;
    return found->neighbours == 1 && (uint64_t)up.seen >= shortest && (uint64_t)down.seen >= shortest &&
           (apart_mps <= slack_mps || accelerates) &&
           list_readings(self, WJ_DOWN, peaks[WJ_DOWN]).neighbours == 1;
}

wj_verdict wj_triangle_pair(const wj_triangle *self, int peak, wj_reading *sure)
{
    const readings found = list_readings(self, WJ_UP, peak);
    if (found.partners == 0)
        return WJ_NO_PARTNER;
    *sure = found.fitting > 0 ? found.fit : found.plain;
    if (found.fitting < 2 && is_lone_pair(self, &found))
        return WJ_PAIRED;
    const readings back = list_readings(self, WJ_DOWN, sure->peaks[WJ_DOWN]);
    if (found.fitting > 1 || back.fitting > 1)
        return WJ_IN_DOUBT;
    if (found.partners == 1 && back.partners == 1 && keeps_course(self, sure, &alone))
        return WJ_PAIRED;
    return found.fitting == 1 && is_borne_out(self, sure) ? WJ_PAIRED : WJ_IN_DOUBT;
}
