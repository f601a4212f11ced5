#include "plugins/radar/frame/sync.h"

#include <math.h>

enum { MIN_EDGES = 4, MIN_CLEAN_SAMPLES = 16 };

// Of full scale: above hum, above the last bit of a 16-bit converter, and too loud to be an idle input.
static const float min_swing = 0.02F, min_clean_top = 1e-4F, loud_swing = 0.5F;
// Of the swing.
static const float hysteresis = 0.2F, steep_step = 0.3F, near_zero = 0.1F, max_unrest = 0.1F;

WJ_REALTIME static void note_level(wj_probe *self, float sample)
{
    if (self->samples == 0)
        self->top = self->bottom = sample;
    if (sample == self->top || sample == self->bottom)
        return;
    self->is_rough |= (sample > 0 && self->top > 0) || (sample < 0 && self->bottom < 0);
    if (self->top == self->bottom)
        self->changed_at = self->samples;
    self->top = sample > self->top ? sample : self->top;
    self->bottom = sample < self->bottom ? sample : self->bottom;
}

WJ_REALTIME static float largest_step(const wj_probe *self, float sample)
{
    float largest = 0;
    for (size_t i = 0; i < WJ_SYNC_MEMORY; i++)
        largest = fmaxf(largest, fabsf(sample - self->recent[i]));
    return largest;
}

WJ_REALTIME void wj_probe_feed(wj_probe *probe, float sample, uint64_t spacing)
{
    note_level(probe, sample);
    const uint64_t now = probe->samples++;
    const float swing = probe->top - probe->bottom, middle = probe->bottom + swing / 2;
    struct wj_tally *tally = &probe->tally;
    if (swing > 1.5F * tally->swing)
        *tally = (struct wj_tally){.swing = swing, .from = now, .briefest = UINT64_MAX};
    tally->travel += fabsf(sample - probe->recent[(now - 1) % WJ_SYNC_MEMORY]);

    if ((probe->is_high ? middle - sample : sample - middle) > hysteresis * swing) {
        probe->is_high = !probe->is_high;
        tally->steep += largest_step(probe, sample) >= steep_step * swing;
        tally->spaced += tally->edges < 2 || now - tally->edge_at[probe->is_high] >= spacing;
        if (tally->edges++ > 0 && tally->dwell < tally->briefest)
            tally->briefest = tally->dwell;
        tally->dwell = 0;
        tally->edge_at[probe->is_high] = now;
    }
    tally->dwell += (probe->is_high ? sample - middle : middle - sample) > hysteresis * swing;
    if (tally->dwell > tally->longest[probe->is_high])
        tally->longest[probe->is_high] = tally->dwell;
    probe->recent[now % WJ_SYNC_MEMORY] = sample;
}

WJ_REALTIME static bool is_clean(const wj_probe *probe)
{
    return !probe->is_rough && probe->top > min_clean_top &&
           probe->samples - probe->changed_at >= MIN_CLEAN_SAMPLES;
}

WJ_REALTIME bool wj_probe_is_faint(const wj_probe *probe)
{
    return !is_clean(probe) && probe->top - probe->bottom < min_swing;
}

WJ_REALTIME double wj_probe_unrest(const wj_probe *probe)
{
    return probe->tally.travel / (double)(probe->samples - probe->tally.from) / (probe->top - probe->bottom);
}

WJ_REALTIME bool wj_probe_is_sync(const wj_probe *probe, bool named)
{
    const struct wj_tally *tally = &probe->tally;
    if (named && is_clean(probe))
        return tally->edges > 0;
    const uint32_t most = tally->edges - tally->edges / 4;
    return tally->edges >= MIN_EDGES && !wj_probe_is_faint(probe) && tally->spaced >= most &&
           (named || tally->steep >= most) && wj_probe_unrest(probe) < max_unrest;
}

WJ_REALTIME bool wj_probe_is_usable(const wj_probe *probe)
{
    return (!probe->is_rough && probe->top > min_clean_top) || probe->top - probe->bottom >= loud_swing;
}

WJ_REALTIME void wj_trigger_tune(wj_trigger *trigger, const wj_probe *probe, uint32_t spike,
                                 bool interpolates)
{
    const float swing = probe->top - probe->bottom, middle = probe->bottom + swing / 2;
    trigger->top = probe->top;
    trigger->bottom = probe->bottom;
    trigger->spike = spike;
    trigger->is_digital = !probe->is_rough;
    if (probe->top > 0 && (!probe->is_rough || (probe->bottom == 0 && !interpolates))) {
        trigger->up = hysteresis * probe->top;
        trigger->down = trigger->level = 0;
        return;
    }
    trigger->up = middle + hysteresis * swing;
    trigger->down = middle - hysteresis * swing;
    trigger->level = trigger->down < 0 && trigger->up > 0 ? 0 : middle;
}

WJ_REALTIME static float lead_of(const wj_trigger *self, float before, float sample, float level)
{
    return self->is_digital ? 0.5F : fminf(fmaxf((sample - level) / (sample - before), 0), 1);
}

// The edge that has just taken the sync past its threshold. `origin` is a steep edge's length back.
WJ_REALTIME static wj_edge time_edge(const wj_trigger *self, float origin, float before, float sample,
                                     uint64_t at)
{
    const float swing = self->top - self->bottom;
    wj_edge edge = {self->crossed_at, self->crossed_lead, !self->is_high};
    // A sync that has drooped to its level, or rested there, last crossed it by noise.
    const bool has_drooped = self->down < self->level && fabsf(origin - self->level) < near_zero * swing &&
                             fabsf(sample - origin) >= (steep_step - near_zero) * swing;
    if (has_drooped || at - edge.at > WJ_SYNC_MAX_CLIMB) {
        edge.at = at;
        edge.lead = lead_of(self, before, sample, edge.rises ? self->up : self->down);
    }
    if (edge.at == 0)
        edge.lead = 0;
    return edge;
}

WJ_REALTIME bool wj_trigger_confirm(wj_trigger *trigger, wj_edge *edge)
{
    if (trigger->evidence == 0)
        return false;
    trigger->evidence = 0;
    trigger->is_high = !trigger->is_high;
    *edge = trigger->pending;
    return true;
}

WJ_REALTIME bool wj_trigger_feed(wj_trigger *trigger, float sample, uint64_t at, wj_edge *edge)
{
    const float before = trigger->recent[(at - 1) % WJ_SYNC_MEMORY],
                origin = trigger->recent[at % WJ_SYNC_MEMORY];
    trigger->recent[at % WJ_SYNC_MEMORY] = sample;
    if ((sample > trigger->level) != (before > trigger->level)) {
        trigger->crossed_at = at;
        trigger->crossed_lead = lead_of(trigger, before, sample, trigger->level);
    }
    trigger->rest = sample > trigger->down && sample <= trigger->up ? trigger->rest + 1 : 0;
    if (trigger->is_high ? sample > trigger->down : sample <= trigger->up) {
        trigger->evidence -= trigger->evidence > 0;
        return false;
    }
    if (trigger->evidence++ == 0 || at - trigger->pending.at > 2 * (uint64_t)WJ_SYNC_MAX_CLIMB)
        trigger->pending = time_edge(trigger, origin, before, sample, at);
    const bool is_meant = trigger->takes_any_rhythm && trigger->is_digital &&
                          (sample == trigger->top || sample == trigger->bottom);
    return (is_meant || trigger->evidence > trigger->spike) && wj_trigger_confirm(trigger, edge);
}

WJ_REALTIME void wj_trigger_rest(wj_trigger *trigger, bool is_high)
{
    if (trigger->rest > trigger->spike) {
        trigger->is_high = is_high;
        trigger->evidence = 0;
    }
}
