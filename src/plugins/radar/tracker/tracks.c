#include "plugins/radar/tracker/tracks.h"

#include <math.h>
#include <string.h>

// The log of the odds against a stray detection in a gate.
static const double rarity_of_strays = 5;
// Ids go out as float32, which counts no further.
static const uint32_t most_ids = 1 << 24;

typedef struct pairing {
    const wj_tracking *keys;
    const bool *uses;
    const wj_track *tracks;
    const wj_detection *detections;
} pairing;

wj_status wj_tracks_create(wj_node *node, wj_tracks *self)
{
    self->all = wj_allocate(node, WJ_MEMORY_HOST, WJ_MAX_TRACKS, sizeof *self->all);
    self->chosen = wj_allocate(node, WJ_MEMORY_HOST, WJ_MAX_TRACKS, sizeof *self->chosen);
    self->assignment = wj_assignment_create(node, WJ_MAX_TRACKS, WJ_MAX_TRACKED_DETECTIONS);
    return node->error->status;
}

// A likely pair is worth its log odds. An unlikely one in the gate is worth a trifle: it is made if both are
// free, but never breaks up a likely one.
static double worth(const void *context, size_t row, size_t column)
{
    const pairing *self = context;
    const wj_filter *filter = &self->tracks[row].filter;
    const wj_detection *detection = &self->detections[column];
    const double share =
        wj_filter_squared_distance(filter, detection->place) / self->tracks[row].squared_gate;
    if (!(share <= 1))
        return 0;
    const double odds = wj_filter_log_odds(filter, self->keys, self->uses, detection) + rarity_of_strays;
    return log1p(exp(odds)) + 1e-3 * (2 - share);
}

// Gives some of the tracks their detections, and returns how many detections are left over.
static size_t feed(wj_tracks *self, const wj_tracking *keys, wj_track *tracks, size_t rows,
                   wj_detection *detections, size_t count)
{
    wj_assign(self->assignment, rows, count, worth, &(pairing){keys, self->uses, tracks, detections},
              self->chosen);
    for (size_t row = 0; row < rows; row++) {
        const bool is_hit = self->chosen[row] < count;
        tracks[row].hits += is_hit && tracks[row].hits < self->needed_hits;
        tracks[row].misses += !is_hit;
        if (is_hit) {
            wj_filter_update(&tracks[row].filter, keys, &detections[self->chosen[row]]);
            detections[self->chosen[row]].place[0] = NAN;
        }
    }
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(detections[i].place[0]))
            detections[left++] = detections[i];
    return left;
}

static bool is_part_of(const wj_track *tracks, size_t count, const wj_tracking *keys, const double place[3])
{
    for (size_t i = 0; i < count; i++)
        if (wj_filter_squared_distance(&tracks[i].filter, place) < keys->size_m * keys->size_m)
            return true;
    return false;
}

// Whether an older track lies on this one, and will still do so after `drop_s`. One that only crosses does
// not.
static bool is_double(const wj_track *older, size_t count, const wj_tracking *keys, const wj_filter *filter)
{
    const double place[3] = {filter->axes[0].place, filter->axes[1].place, filter->axes[2].place};
    for (const wj_track *other = older; other < older + count; other++) {
        if (!is_part_of(other, 1, keys, place))
            continue;
        double parting = 0;
        for (int i = 0; i < 3; i++)
            parting = hypot(parting, filter->axes[i].velocity - other->filter.axes[i].velocity);
        if (parting * keys->drop_s < keys->size_m)
            return true;
    }
    return false;
}

static void end_tracks(wj_tracks *self, const wj_tracking *keys, double seconds)
{
    const double longest_s = keys->drop_s * (1 + 1e-6); // whole frames add up to it, but for rounding
    size_t kept = 0;
    self->confirmed = 0;
    for (wj_track *track = self->all; track < self->all + self->count; track++) {
        const bool doubles = track->id && is_double(self->all, kept, keys, &track->filter);
        track->doubled_s = doubles ? track->doubled_s + seconds : 0;
        if (track->filter.unseen_s > longest_s || track->doubled_s > longest_s + seconds ||
            (track->hits < self->needed_hits && track->misses > self->allowed_misses))
            continue;
        self->confirmed += track->id > 0;
        self->all[kept++] = *track;
    }
    self->count = kept;
}

static size_t start_tracks(wj_tracks *self, const wj_tracking *keys, const wj_detection *detections,
                           size_t count)
{
    size_t left_out = 0;
    for (const wj_detection *each = detections; each < detections + count; each++) {
        if (fabs(each->speed_mps) < keys->min_speed_mps ||
            is_part_of(self->all, self->count, keys, each->place))
            continue;
        if (self->count < WJ_MAX_TRACKS)
            self->all[self->count++] = (wj_track){wj_filter_start(keys, each), .hits = 1};
        else
            left_out++;
    }
    return left_out;
}

// One that has its hits but is too slow goes on without an id, until it speeds up.
static void confirm_tracks(wj_tracks *self, const wj_tracking *keys)
{
    for (size_t i = self->confirmed; i < self->count; i++) {
        if (self->all[i].hits < self->needed_hits ||
            !wj_filter_is_fast_enough(&self->all[i].filter, keys, self->uses))
            continue;
        wj_track track = self->all[i], *place = &self->all[self->confirmed];
        track.id = self->last_id = self->last_id % most_ids + 1;
        memmove(place + 1, place, (i - self->confirmed++) * sizeof track);
        *place = track;
    }
}

size_t wj_tracks_step(wj_tracks *self, const wj_tracking *keys, double seconds, wj_detection *detections,
                      size_t count)
{
    for (size_t i = 0; i < 3 * count; i++)
        self->uses[i % 3] |= detections[i / 3].place[i % 3] != 0;
    for (size_t i = 0; i < self->count; i++) {
        wj_filter_predict(&self->all[i].filter, keys, seconds);
        self->all[i].squared_gate = wj_filter_squared_gate(&self->all[i].filter, keys);
    }

    // Confirmed tracks choose first. What is left of a target's echoes then feeds no new track.
    const size_t spare = feed(self, keys, self->all, self->confirmed, detections, count);
    count = 0;
    for (size_t i = 0; i < spare; i++)
        if (!is_part_of(self->all, self->confirmed, keys, detections[i].place))
            detections[count++] = detections[i];
    count = feed(self, keys, self->all + self->confirmed, self->count - self->confirmed, detections, count);
    end_tracks(self, keys, seconds);
    const size_t left_out = start_tracks(self, keys, detections, count);
    confirm_tracks(self, keys);
    return left_out;
}
