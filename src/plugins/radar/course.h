// Where a frame lies along a track or in a table of angles. That follows from its index, so that a lost frame
// shifts nothing.
#pragma once

#include <warpjack/plugin.h>

typedef struct wj_course {
    uint64_t length; // 0 if it has no end
    bool repeats;
    int64_t origin, next_index;
    uint64_t pass;
    uint64_t taken_before; // frames in the image of the pass before
} wj_course;

typedef struct wj_course_place {
    uint64_t at;
    bool starts_over; // the source was replaced
    bool starts_pass;
    bool is_last, is_past_end;
} wj_course_place;

static inline wj_course_place wj_course_advance(wj_course *course, int64_t index)
{
    const bool starts_over = index < course->next_index;
    if (starts_over)
        course->origin = 0;
    const uint64_t n = (uint64_t)(index - course->origin), pass = course->length ? n / course->length : 0;
    const uint64_t at = n - pass * course->length;
    const wj_course_place place = {at, starts_over, pass != course->pass, at + 1 == course->length,
                                   pass > 0 && !course->repeats};
    course->pass = pass;
    course->next_index = index + 1;
    return place;
}

// If the course has ended, the next frame starts it again.
static inline void wj_course_reopen(wj_course *course)
{
    if (course->length && !course->repeats &&
        (uint64_t)(course->next_index - course->origin) >= course->length) {
        course->origin = course->next_index;
        course->pass = 0;
    }
}

// At the end of the input: whether the image of a pass that was cut short is left out. It would take the
// place of the fuller one before it, at each stop of a rig that repeats.
static inline bool wj_course_leaves_out(wj_node *node, const wj_course *course, uint64_t taken)
{
    const uint64_t slack = 1 + course->taken_before / 60; // passes by time differ, and frames get lost
    if (!course->repeats || taken == 0 || taken + slack >= course->taken_before)
        return false;
    node->host->warn(node, "the last pass ended after %llu frames, so it gives no image",
                     (unsigned long long)taken);
    return true;
}
