// Constants and small conversions that many plugins need.
#pragma once

#include <math.h>
#include <stddef.h>

#define WJ_MIN_GAIN_DB (-144)
#define WJ_MAX_GAIN_DB 60
// No measured response comes near this, and one that was left at the scale of integers is far above it.
#define WJ_HIGHEST_TAP_DB 30

// In metres a second.
#define WJ_LIGHT_SPEED 299792458
#define WJ_SOUND_SPEED 343

static inline double wj_db_to_gain(double db)
{
    return pow(10, db / 20);
}

static inline size_t wj_next_power_of_two(size_t least)
{
    size_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

// The shelves of `loudness` are whole this far below its reference. No boost is larger, so turning down never
// makes any frequency louder.
#define WJ_LOUDNESS_SPAN_DB 20.0
