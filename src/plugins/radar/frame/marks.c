// Where frames start, and how long their ramps are.
#include "plugins/radar/frame/framer.h"

#include <math.h>

enum { EDGES_PER_TUNING = 16 };
// A gap of up to so many periods is edges that were missed, if it ends within this share of a period of the
// sync's beat. A sync that has paused starts again at any time.
enum { MOST_MISSED_PERIODS = 8, GAPS_FOR_NEW_PACE = 6 };
static const double beat_tolerance = 0.15;

// A period this much longer than the one before is a gap, and no measure of a ramp.
static const double gap_ratio = 1.25;

WJ_REALTIME static wj_mark *mark_at(const wj_framer *self, uint64_t number)
{
    return &self->marks[number & (self->mark_ring - 1)];
}

WJ_REALTIME void wj_mark_by_clock(wj_framer *self)
{
    self->marker.position = self->now;
    for (; self->begun * self->hop < self->marker.position; self->begun++)
        *mark_at(self, self->begun) = (wj_mark){.edge.at = self->begun * self->hop};
}

WJ_REALTIME static uint64_t lost_between(const wj_framer *self, uint64_t first, uint64_t second)
{
    return wj_framer_spans_gap(self, first, second + 1) ? self->gap.samples : 0;
}

WJ_REALTIME static double time_between(const wj_framer *self, wj_edge first, wj_edge second)
{
    return (double)(int64_t)(second.at - first.at + lost_between(self, first.at, second.at)) + first.lead -
           second.lead;
}

// Only the last two marks can be waiting for this edge.
WJ_REALTIME static void measure(wj_framer *self, wj_edge edge)
{
    for (uint64_t n = self->begun; n > self->finished && n + 2 > self->begun; n--) {
        wj_mark *mark = mark_at(self, n - 1);
        double *span = mark->edge.rises == edge.rises ? &mark->period : &mark->ramp;
        if (*span == 0 && self->marker.position < mark->deadline &&
            !lost_between(self, mark->edge.at, edge.at))
            *span = time_between(self, mark->edge, edge);
    }
}

WJ_REALTIME static bool is_on_beat(double periods)
{
    return round(periods) <= MOST_MISSED_PERIODS + 1 && fabs(periods - round(periods)) < beat_tolerance;
}

// Returns how many frames were missed just before this edge, and says whether their indices are skipped.
WJ_REALTIME static uint64_t keep_rhythm(wj_framer *self, wj_edge edge, bool follows_pause, bool *skips)
{
    struct wj_rhythm *rhythm = &self->marker.rhythms[edge.rises];
    // An edge at the first sample may be the middle of a ramp.
    const double period = rhythm->edge.at > 0 ? time_between(self, rhythm->edge, edge) : 0;
    if (fabs(period - rhythm->settled) < 0.1 * period) // a stray edge has not halved the pace for good
        rhythm->usual = rhythm->settled;
    // Both kinds of edge see a gap, and the first one after it counts.
    const bool counts = self->edges == WJ_EDGES_BOTH
                            ? time_between(self, self->marker.rhythms[!edge.rises].edge, edge) > rhythm->usual
                            : edge.rises == (self->edges == WJ_EDGES_RISING);
    const bool is_gap = rhythm->usual > 0 && period > 1.5 * rhythm->usual && !self->index && !follows_pause &&
                        (!self->pause || period < (double)self->pause);
    const uint64_t periods = counts && is_gap ? (uint64_t)(period / rhythm->usual - 0.5) : 0;
    *skips =
        self->is_steady || (self->judges_gaps && rhythm->usual > 0 && is_on_beat(period / rhythm->usual));
    // Such a sync keeps its pace through a gap, so that one soon after it is seen too.
    double usual = *skips ? rhythm->usual : 0;
    const uint32_t repeats = fabs(period - rhythm->period) < 0.1 * period ? rhythm->repeats + 1 : 0;
    if (repeats + 1 >= (is_gap && *skips ? GAPS_FOR_NEW_PACE : 2))
        usual = period;
    *rhythm = (struct wj_rhythm){
        edge, period, rhythm->period, usual, repeats >= 2 ? usual : rhythm->settled, repeats};
    if (periods > 0 && self->judges_gaps)
        ++*(*skips ? &self->gaps_skipped : &self->pauses);
    return self->edges == WJ_EDGES_BOTH ? 2 * periods : periods;
}

WJ_REALTIME static void take_edge(wj_framer *self, wj_edge edge)
{
    wj_marker *marker = &self->marker;
    if (wj_framer_spans_gap(self, edge.at, edge.at + 1))
        return;
    const uint64_t quiet =
        marker->position - marker->last_edge_at + lost_between(self, marker->last_edge_at, marker->position);
    marker->has_paused |= self->pause && quiet >= self->pause;
    marker->last_edge_at = marker->position;
    wj_note_step(self, edge);
    measure(self, edge);
    bool skips = false;
    const uint64_t missed = keep_rhythm(self, edge, marker->has_paused, &skips);
    self->missed += missed;
    if (self->edges == (edge.rises ? WJ_EDGES_FALLING : WJ_EDGES_RISING))
        return;

    const struct wj_rhythm *rhythm = &marker->rhythms[edge.rises];
    const double expected = marker->has_paused ? rhythm->period_before : rhythm->period;
    const double patience =
        fmin(expected > 0 ? gap_ratio * expected + 2 : INFINITY, (double)self->search.window / 2);
    *mark_at(self, self->begun++) =
        (wj_mark){edge, marker->position + (uint64_t)patience, .missed = missed, .skips = skips && missed > 0,
                  .follows_pause = marker->has_paused};
    marker->has_paused = false;
}

// The thresholds follow the sync's level, but only while it looks like a sync: not into a pause's noise.
WJ_REALTIME static void follow_level(wj_framer *self)
{
    wj_marker *marker = &self->marker;
    wj_gauge *gauge = &marker->gauge;
    wj_framer_gauge(self, gauge, self->sync, marker->position);
    const bool has_pulses = gauge->recurring.tally.edges >= EDGES_PER_TUNING,
               is_late = gauge->raw.samples >= self->search.window;
    if (gauge->lasting.tally.edges < EDGES_PER_TUNING && !has_pulses && !is_late)
        return;
    // A few spikes in a square wave's pause do not make it a sync of pulses.
    const wj_reading reading = wj_gauge_read(gauge, self->spike, false);
    const bool is_sync =
        reading.probe == &gauge->lasting ||
        (reading.probe == &gauge->recurring && (has_pulses || marker->trigger.spike < self->spike));
    if (is_sync)
        wj_trigger_tune(&marker->trigger, reading.probe, reading.spike, self->interpolates);
    if (is_sync || is_late)
        *gauge = (wj_gauge){0};
}

WJ_REALTIME void wj_mark_by_sync(wj_framer *self, uint64_t most)
{
    wj_marker *marker = &self->marker;
    const uint64_t end = self->now - marker->position < most ? self->now : marker->position + most;
    wj_edge edge;
    for (; marker->position < end; marker->position++) {
        const float sample = wj_framer_sync_sample(self, self->sync, marker->position);
        if (wj_trigger_feed(&marker->trigger, sample, marker->position, &edge) ||
            wj_follow_drift(self, &edge))
            take_edge(self, edge);
        // Whichever way the last stop ended, the next may begin with the edge that counts.
        if (self->pause && marker->position - marker->last_edge_at >= self->pause)
            wj_trigger_rest(&marker->trigger, self->edges == WJ_EDGES_FALLING);
        follow_level(self);
    }
    if (self->has_ended && marker->position == self->now && wj_trigger_confirm(&marker->trigger, &edge))
        take_edge(self, edge);
}
