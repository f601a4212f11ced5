// Hides a period that is late: the sound dies away from its last sample, and fades back in, since a jump
// would click. Process thread.
#pragma once

#include <warpjack/plugin.h>

typedef struct wj_concealment {
    float *last;    // for each channel, its last sample
    float decay;    // per sample
    bool is_active; // the last period was late
} wj_concealment;

// [loader] `last` is the caller's memory, and starts as zeros.
wj_concealment wj_concealment_make(float *last, double rate_hz);
// Takes a channel's period. It fills one that is late, and mends the start of the first that is not. After
// the last channel, the caller sets `is_active`.
void wj_conceal(wj_concealment *self, size_t channel, float *samples, uint32_t frames, bool is_late);
