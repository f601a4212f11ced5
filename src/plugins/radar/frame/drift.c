// A sound card blocks DC, so a sync that lies to one side of zero drifts by half its swing whenever it
// starts. That can be faster than the thresholds follow. Its edges are still whole steps, and are found as
// those.
#include "plugins/radar/frame/framer.h"

#include <math.h>

// A step has this share of the sync's swing, and is nearly as high as the last edges. One that is not may be
// the sync falling silent, or interference.
static const float least_of_swing = 0.5F, least_of_edge = 0.85F;
static const float most_drift = 0.6F; // of the swing

// The sync, turned so that the edge that is due rises.
WJ_REALTIME static float sample_at(const wj_framer *self, uint64_t at)
{
    return (self->marker.trigger.is_high ? -1.0F : 1.0F) * wj_framer_sync_sample(self, self->sync, at);
}

WJ_REALTIME void wj_note_step(wj_framer *self, wj_edge edge)
{
    const uint64_t before = edge.at > WJ_SYNC_MEMORY ? edge.at - WJ_SYNC_MEMORY : 0;
    self->marker.steps[edge.rises] = fabsf(sample_at(self, self->marker.position) - sample_at(self, before));
}

WJ_REALTIME bool wj_follow_drift(wj_framer *self, wj_edge *edge)
{
    wj_trigger *trigger = &self->marker.trigger;
    // Both sides of the step must last longer than a spike.
    const uint64_t now = self->marker.position, side = 2 * (uint64_t)trigger->spike;
    if (trigger->is_digital || side == 0 || now < self->marker.last_edge_at + side + WJ_SYNC_MEMORY ||
        now < 2 * side + WJ_SYNC_MEMORY)
        return false;
    const uint64_t end = now - side, start = end - WJ_SYNC_MEMORY;
    const float swing = trigger->top - trigger->bottom;
    const float least =
        fmaxf(least_of_swing * swing, least_of_edge * fmaxf(self->marker.steps[0], self->marker.steps[1]));
    float before = sample_at(self, start), after = sample_at(self, end);
    for (uint64_t i = 1; i <= side && after - before >= least; i++) {
        before = fmaxf(before, sample_at(self, start - i));
        after = fminf(after, sample_at(self, end + i));
    }
    const float middle = (before + after) / 2;
    const float drift = (trigger->is_high ? -middle : middle) - (trigger->up + trigger->down) / 2;
    if (after - before < least || fabsf(drift) > most_drift * swing)
        return false;

    uint64_t at = start + 1;
    while (at < end && sample_at(self, at) <= middle)
        at++;
    const float lead = (sample_at(self, at) - middle) / (sample_at(self, at) - sample_at(self, at - 1));
    trigger->up += drift;
    trigger->down += drift;
    trigger->level = (trigger->up + trigger->down) / 2;
    trigger->evidence = 0;
    trigger->is_high = !trigger->is_high;
    *edge = (wj_edge){at, lead, trigger->is_high};
    return true;
}
