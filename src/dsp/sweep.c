#include "dsp/sweep.h"

#include <float.h>
#include <math.h>

// A fade spreads a tone by up to 3 / its length. So it lasts some cycles of the band's edge, and the sweep
// keeps that far from the edge.
static const double fade_cycles = 12, shortest_fade_in_s = 0.05, shortest_fade_out_s = 0.02;
static const double most_faded_octaves = 1.2, usual_s = 5;

wj_status wj_sweep_design(wj_sweep *sweep, double low_hz, double high_hz, double seconds, double level_db,
                          wj_error *error)
{
    *sweep = (wj_sweep){.fade_in_s = fmax(fade_cycles / low_hz, shortest_fade_in_s),
                        .fade_out_s = fmax(fade_cycles / high_hz, shortest_fade_out_s),
                        .amplitude = pow(10, level_db / 20) * (1 - FLT_EPSILON)}; // a float may round up
    sweep->first_hz = low_hz + 3 / sweep->fade_in_s;
    sweep->last_hz = high_hz - 3 / sweep->fade_out_s;
    if (sweep->last_hz < 1.05 * sweep->first_hz)
        return wj_fail(error, WJ_BAD_INPUT, "%g to %g Hz is too narrow for a sweep to fade in and out",
                       low_hz, high_hz);
    const double shortest_s =
        ceil(10 * fmax(1.5 * (sweep->fade_in_s + sweep->fade_out_s),
                       sweep->fade_in_s * log2(sweep->last_hz / sweep->first_hz) / most_faded_octaves)) /
        10;
    sweep->seconds = seconds > 0 ? seconds : fmax(usual_s, shortest_s);
    if (sweep->seconds < shortest_s)
        return wj_fail(error, WJ_BAD_INPUT, "a sweep from %g to %g Hz needs a duration of at least %g s",
                       low_hz, high_hz, shortest_s);
    sweep->growth = log(sweep->last_hz / sweep->first_hz) / sweep->seconds;
    return WJ_OK;
}

// From 0 to 1, with the slope of a Hann window.
WJ_REALTIME static double rise(double share)
{
    return share <= 0 ? 0 : share >= 1 ? 1 : share - sin(2 * M_PI * share) / (2 * M_PI);
}

WJ_REALTIME double wj_sweep_at(const wj_sweep *sweep, double time_s)
{
    if (time_s <= 0 || time_s >= sweep->seconds)
        return 0;
    const double cycles = sweep->first_hz * expm1(sweep->growth * time_s) / sweep->growth;
    return sweep->amplitude * rise(time_s / sweep->fade_in_s) *
           rise((sweep->seconds - time_s) / sweep->fade_out_s) * sin(2 * M_PI * (cycles - floor(cycles)));
}

WJ_REALTIME double wj_sweep_stop_gain(const wj_sweep *sweep, double stopped_s)
{
    return rise(1 - stopped_s / sweep->fade_in_s);
}
