#include "jack/xrun.h"

#include "base/clock.h"

#include <math.h>

// A frame time that gains more than this on the clock is another driver's, as PipeWire's can be.
static const double most_lead_s = 0.5;

// The server ran cycles without us, and its frame time counts them. A call that comes late can read the frame
// time of the next, which then repeats it. That period is owed, and set against the next that is skipped.
WJ_REALTIME static uint64_t count_skipped(wj_xrun_gauge *gauge, wj_cycle cycle, double most_frames)
{
    const int64_t ahead = (int32_t)(cycle.frame_time - gauge->due_frame_time);
    const bool is_owed = ahead == -(int64_t)cycle.frames;
    gauge->due_frame_time = (is_owed ? gauge->due_frame_time : cycle.frame_time) + cycle.frames;
    return ahead > 0 && (double)ahead <= most_frames ? (uint64_t)ahead : 0;
}

WJ_REALTIME uint64_t wj_xrun_measure(wj_xrun_gauge *gauge, wj_cycle cycle, double rate_hz)
{
    const wj_cycle last = gauge->last;
    const double elapsed = (double)(cycle.now_ns - last.now_ns) / WJ_NS_PER_S * rate_hz;
    const uint64_t skipped = count_skipped(gauge, cycle, elapsed + most_lead_s * rate_hz);
    gauge->last = cycle;
    if (last.frames != cycle.frames)
        return 0;
    // While a driver restarts its card, the frame time stands still, so the clock has to tell.
    const double stood = cycle.delayed_us != last.delayed_us ? round(elapsed) - cycle.frames : 0;
    return stood >= (double)(skipped + cycle.frames) ? (uint64_t)stood : skipped;
}
