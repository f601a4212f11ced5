#include "engine/master.h"

#include "dsp/units.h"

#include <string.h>

WJ_REALTIME float wj_fade_step(double rate_hz, double milliseconds)
{
    return (float)(1 / fmax(1, milliseconds / 1000 * rate_hz));
}

// A lowered volume must also bound a node that has run away. This is 24 dB above full scale, which leaves
// room for a `loudness` boost.
static const float highest_sample = 16;

WJ_REALTIME static void clip(float *samples, uint32_t frames)
{
    for (uint32_t i = 0; i < frames; i++)
        samples[i] = fabsf(samples[i]) > highest_sample ? copysignf(highest_sample, samples[i]) : samples[i];
}

// Makes room by letting one volume last through the next, where that prolongs it least for its age.
WJ_REALTIME static void merge_past_volumes(wj_master_volume *self)
{
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i + 1 < self->past_count; i++) {
        const double share =
            (double)(self->past[i + 1].end - self->past[i].end) / (double)(self->frame - self->past[i].end);
        best = share < least ? i : best;
        least = fmin(least, share);
    }
    self->past[best + 1].level_db = self->past[best].level_db;
    memmove(&self->past[best], &self->past[best + 1], (--self->past_count - best) * sizeof *self->past);
}

// The lowest volume that any sound on its way to the outputs was boosted for. So a fall comes at once, and a
// rise waits.
WJ_REALTIME static double hold_rise(wj_master_volume *self, const wj_master_period *period)
{
    while (self->past_count > 0 && self->past[self->past_count - 1].level_db >= period->volume_db)
        self->past_count--;
    if (self->past_count == WJ_PAST_VOLUMES)
        merge_past_volumes(self);
    self->past[self->past_count].level_db = period->volume_db;
    self->past[self->past_count++].end = self->frame + period->frames;
    size_t i = 0;
    while (i + 1 < self->past_count && self->past[i].end + period->rise_lag <= self->frame)
        i++;
    self->frame += period->frames;
    return self->past[i].level_db;
}

// A rise is taken back when a lengthened delay plays boosted sound again. That fades in over a ramp's length,
// up to 20 dB too loud, so the volume must fall ten times as fast.
WJ_REALTIME static wj_ramp hurry(wj_ramp ramp, uint32_t length)
{
    const float level = wj_ramp_level(ramp, length, 0);
    ramp.left = length / 10 + 1;
    ramp.from = ramp.to + (level - ramp.to) * (float)length / (float)ramp.left;
    return ramp;
}

// After silence the volume starts at its level, so that a louder one from before is never heard.
WJ_REALTIME static void apply_volume(wj_master_volume *volume, bool was_silent,
                                     const wj_master_period *period)
{
    const uint32_t length = wj_ramp_frames(period->rate_hz);
    const double level_db = hold_rise(volume, period);
    const float gain = (float)wj_db_to_gain(level_db);
    wj_ramp ramp = wj_ramp_aim(was_silent ? (wj_ramp){0} : volume->ramp, length, gain);
    if (level_db < fmin(volume->level_db, period->volume_db))
        ramp = hurry(ramp, length);
    volume->level_db = level_db;
    for (size_t c = 0; (gain != 1 || ramp.left > 0) && c < period->channel_count; c++) {
        wj_ramp channel = ramp;
        clip(period->channels[c], period->frames);
        wj_ramp_apply(&channel, length, gain, period->channels[c], period->channels[c], period->frames);
    }
    volume->ramp = wj_ramp_advance(ramp, period->frames);
}

// Takes the outputs toward full level or silence.
WJ_REALTIME static void apply_fade(wj_slope *fade, const wj_master_period *period)
{
    const bool is_silenced = period->is_muted || period->is_stopping;
    const bool falls = is_silenced || period->is_leaving;
    const float usual_step = wj_fade_step(period->rate_hz, WJ_DEFAULT_FADE_MS);
    if (!falls && fade->level >= 1) {
        fade->step = usual_step;
        return;
    }
    const float step = is_silenced ? fmaxf(fade->step, usual_step) : fade->step;
    const wj_slope slope = {fade->level, falls ? -step : step};
    for (size_t c = 0; c < period->channel_count; c++)
        for (uint32_t i = 0; i < period->frames; i++)
            period->channels[c][i] *= wj_slope_at(slope, i);
    const float reached = slope.level + slope.step * (float)period->frames;
    fade->level = falls ? fmaxf(reached, 0) : fminf(reached, 1);
}

WJ_REALTIME void wj_master_apply(wj_slope *fade, wj_master_volume *volume, const wj_master_period *period)
{
    if (period->is_muted && period->is_first)
        fade->level = 0;
    apply_volume(volume, period->follows_gap || fade->level <= 0, period);
    apply_fade(fade, period);
}
