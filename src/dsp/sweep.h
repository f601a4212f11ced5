// An exponential sweep that keeps within a band and under a level, even if it is stopped early.
#pragma once

#include <warpjack/plugin.h>

typedef struct wj_sweep {
    double first_hz, last_hz; // so far inside the band that the fades do not spread beyond it
    double seconds, fade_in_s, fade_out_s;
    double growth; // of the frequency's logarithm, in a second
    double amplitude;
} wj_sweep;

// Fails if the band is too narrow, or the time too short, for the fades. With `seconds` 0, it chooses the
// time.
wj_status wj_sweep_design(wj_sweep *sweep, double low_hz, double high_hz, double seconds, double level_db,
                          wj_error *error);
// [process] Its value at any time, which is 0 before and after it.
double wj_sweep_at(const wj_sweep *sweep, double time_s);
// [process] The factor that ends it early, so long after the stop. It reaches 0 after `fade_in_s`.
double wj_sweep_stop_gain(const wj_sweep *sweep, double stopped_s);
