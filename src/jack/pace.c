#include "jack/pace.h"

#include "base/clock.h"

enum { MAX_REPEATS = 1 }; // a call that comes late reads the frame time of the next
// jack1's frame time stands still in freewheel too, but a dying server is gone long before this.
static const double dying_s = 1;
// No sound card's clock is this fast, nor its buffer this long.
static const double most_speed = 1.1, most_lead_s = 0.5;

WJ_REALTIME wj_pace wj_pacer_judge(wj_pacer *pacer, jack_nframes_t frame_time, double period_s)
{
    const int64_t now_ns = wj_now_ns();
    if (!pacer->first_ns)
        pacer->first_ns = pacer->advanced_ns = now_ns;
    pacer->repeats = frame_time == pacer->frame_time ? pacer->repeats + 1 : 0;
    pacer->frame_time = frame_time;
    if (pacer->repeats <= MAX_REPEATS)
        pacer->advanced_ns = now_ns;
    else if ((double)(now_ns - pacer->advanced_ns) / WJ_NS_PER_S < dying_s)
        return WJ_PACE_ADRIFT;
    pacer->played_s += period_s;
    const double elapsed_s = (double)(now_ns - pacer->first_ns) / WJ_NS_PER_S;
    return pacer->played_s > most_speed * elapsed_s + most_lead_s ? WJ_PACE_RACING : WJ_PACE_STEADY;
}
