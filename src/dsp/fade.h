// Crossfades between settings that cannot glide, the same whatever the period.
//
// The owner keeps `from`, `to`, and the frames that are `left` of the fade between them. A new target waits
// for that fade to end, and the next one then leads from `to` to the target.
#pragma once

#include <warpjack/plugin.h>

typedef struct wj_fade {
    bool is_next; // it leads from `to` to the target
    float old;    // the weight of the setting that it leaves
} wj_fade;

// At frame `i` of a period. `waits` says that the target differs from `to`.
WJ_INLINE wj_fade wj_fade_at(uint32_t left, uint32_t length, bool waits, uint32_t i)
{
    const uint32_t end = i >= left && waits ? left + length : left;
    const wj_fade fade = {i >= left, i < end ? (float)(end - i - 1) / (float)length : 0};
    return fade;
}

// Ends a period. True if the next fade has begun: then `to` must become `from`, and the target `to`.
WJ_INLINE bool wj_fade_advance(uint32_t *left, uint32_t length, bool waits, uint32_t frames)
{
    const bool begins = waits && frames > *left;
    const uint32_t end = begins ? *left + length : *left;
    *left = end > frames ? end - frames : 0;
    return begins;
}

WJ_INLINE float wj_fade_blend(wj_fade fade, float old_value, float new_value)
{
    return new_value + fade.old * (old_value - new_value);
}

// Rises from 0 to 1 as `t` does. Its slope and its bend are 0 at both ends, so a fade along it adds no
// treble.
WJ_INLINE float wj_s_curve(float t)
{
    return t * t * t * (10 + t * (6 * t - 15));
}
