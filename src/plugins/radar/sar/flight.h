// Where a pulse lies along a track that has times. That follows from the pulse's time, so that a lost pulse
// shifts nothing.
#pragma once

#include "plugins/radar/course.h"
#include "plugins/radar/sar/setup.h"

typedef struct wj_flight {
    double origin_s; // the frames' time at which the input counts as having started
    bool reopens;    // with the next frame
    bool has_ended;
    uint64_t early; // pulses that came before the track's first row
} wj_flight;

// On the straight line between the two nearest rows.
static inline wj_sar_pulse wj_flight_locate(const wj_sar_setup *setup, double time_s)
{
    size_t low = 0, high = setup->timed_rows - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(setup->times[middle] <= time_s ? &low : &high) = middle;
    }
    const wj_sar_pulse a = setup->track[low], b = setup->track[high];
    const double part = (time_s - setup->times[low]) / (setup->times[high] - setup->times[low]);
    const wj_sar_pulse pulse = {a.x + part * (b.x - a.x), a.y + part * (b.y - a.y), a.z + part * (b.z - a.z),
                                a.reference_m + part * (b.reference_m - a.reference_m)};
    return pulse;
}

// As wj_course_advance. It also gives the pulse's time along the track, which is NaN before the first row.
static inline wj_course_place wj_flight_advance(const wj_sar_setup *setup, wj_flight *flight,
                                                wj_course *course, wj_stamp stamp, double *time_s)
{
    const double slack_s = 1e-6; // a pulse on the first or last row counts, however that is rounded
    const double first_s = setup->times[0], span_s = setup->times[setup->timed_rows - 1] - first_s;
    const bool starts_over = stamp.index < course->next_index;
    flight->origin_s = starts_over ? 0 : flight->reopens ? stamp.time_s : flight->origin_s;
    const double since_s = stamp.time_s - flight->origin_s - first_s;
    const double pass =
        course->repeats ? fmax(floor((since_s + slack_s) / span_s), 0) : since_s > span_s + slack_s;
    const wj_course_place place = {0, starts_over, (uint64_t)pass != course->pass, false,
                                   pass > 0 && !course->repeats};
    course->pass = (uint64_t)pass;
    course->next_index = stamp.index + 1;
    flight->reopens = false;
    flight->has_ended = place.is_past_end;
    *time_s = since_s < -slack_s ? (double)NAN : first_s + since_s - pass * span_s;
    return place;
}

// For a pulse before the first row. Live, the user cannot wait for the end of the input to hear of it.
static inline void wj_flight_pass_over(wj_node *node, wj_flight *flight)
{
    if (flight->early++ == 0 && !node->offline)
        node->host->warn(
            node,
            "pulses are left out until the track's first row, %.12g s after the start; see 'track_start_s'",
            ((const wj_sar_setup *)node->setup)->times[0]);
}

// At the end of the input. `is_empty` says that no pulse has ever been in an image.
static inline wj_status wj_flight_check(wj_node *node, const wj_flight *flight, bool is_empty)
{
    const wj_sar_setup *setup = node->setup;
    const double first_s = setup->times[0], last_s = setup->times[setup->timed_rows - 1];
    if (is_empty && (flight->early > 0 || flight->has_ended))
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "no pulse came during the track, which runs from %.12g to %.12g s after the input's start; "
            "give 'track_start_s', the track's time at that start",
            first_s, last_s);
    if (flight->early > 0)
        node->host->warn(node,
                         "pulses left out, since they came before the track's first row at %.12g s: %llu",
                         first_s, (unsigned long long)flight->early);
    return WJ_OK;
}
