// Tells, from the times of the process calls, two things that jackd does not announce.
#pragma once

#include <warpjack/plugin.h>

#include <jack/jack.h>

typedef enum wj_pace {
    WJ_PACE_STEADY,
    WJ_PACE_RACING, // far faster than the clock: the server was in freewheel before we joined
    WJ_PACE_ADRIFT, // no cycle is behind this call: jack1's library spins like this after its server is
                    // killed
} wj_pace;

// Zeroed before the first call.
typedef struct wj_pacer {
    int64_t first_ns, advanced_ns;
    double played_s;
    jack_nframes_t frame_time;
    uint64_t repeats; // of that frame time
} wj_pacer;

// [process] Call it once in each callback.
wj_pace wj_pacer_judge(wj_pacer *pacer, jack_nframes_t frame_time, double period_s);
