#include "engine/master.h"

#include "dsp/units.h"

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

// Notes this period's volume, and gives the lowest since `lag` frames before it.
WJ_REALTIME static double lowest_volume(wj_master_volume *self, const wj_master_period *period, uint32_t lag)
{
    const uint64_t now = self->frame, last = (now + period->frames - 1) / WJ_VOLUME_SLOT_FRAMES;
    for (uint64_t slot = now / WJ_VOLUME_SLOT_FRAMES; slot <= last; slot++) {
        double *noted = &self->lowest_db[slot % WJ_VOLUME_SLOTS];
        *noted = slot * WJ_VOLUME_SLOT_FRAMES < now ? fmin(*noted, period->volume_db) : period->volume_db;
    }
    self->frame += period->frames;
    const uint64_t first = (now > lag ? now - lag : 0) / WJ_VOLUME_SLOT_FRAMES;
    double lowest = period->volume_db;
    for (uint64_t age = 0; lag > 0 && age <= last - first && age < WJ_VOLUME_SLOTS; age++)
        lowest = fmin(lowest, self->lowest_db[(last - age) % WJ_VOLUME_SLOTS]);
    return lowest;
}

// A boost that has ended, or whose graph has gone, holds until its sound has come out. A shortened delay
// takes a ramp or two to fade over.
WJ_REALTIME static void hold_boost(wj_held_boost *held, const wj_boost_ahead *asked, uint64_t now,
                                   uint32_t length)
{
    const wj_boost_values values = {asked->lag, asked->most_db, asked->flat_db}, last = held->last;
    const uint64_t fade_end = now + 2 * (uint64_t)length;
    if (asked != held->source || values.most_db < last.most_db || values.flat_db < last.flat_db)
        held->end = fade_end + held->most.lag;
    else if (values.lag < last.lag && held->end < fade_end)
        held->end = fade_end;
    const wj_boost_values most = held->source && now < held->end ? held->most : values;
    held->most = (wj_boost_values){values.lag > most.lag ? values.lag : most.lag,
                                   fmaxf(values.most_db, most.most_db), fmaxf(values.flat_db, most.flat_db)};
    held->last = values;
    held->source = asked;
}

// Makes a falling ramp arrive so many times sooner.
WJ_REALTIME static wj_ramp hurry(wj_ramp ramp, uint32_t length, double times)
{
    const float level = wj_ramp_level(ramp, length, 0);
    ramp.left = (uint32_t)ceil(length / times);
    ramp.from = ramp.to + (level - ramp.to) * (float)length / (float)ramp.left;
    return ramp;
}

// While sound that was boosted for a lower volume is on its way, the level stays below the volume by that
// boost. A lengthened delay plays such sound again. It fades that in over a ramp's length, so the level must
// fall faster, by the boost's factor.
WJ_REALTIME static wj_ramp aim_volume(wj_master_volume *self, wj_ramp ramp, const wj_master_period *period)
{
    const uint32_t length = wj_ramp_frames(period->rate_hz), lag_before = self->boost.most.lag;
    hold_boost(&self->boost, period->boost, self->frame, length);
    const wj_boost_values boost = self->boost.most;
    const double lowest_db = lowest_volume(self, period, boost.lag);
    const double boost_db = lowest_db < boost.flat_db ? boost.most_db : 0;
    const double level_db = fmax(lowest_db, period->volume_db - boost_db);
    const bool is_taken_back = boost.lag > lag_before && level_db < fmin(self->level_db, period->volume_db);
    self->level_db = level_db;
    ramp = wj_ramp_aim(ramp, length, (float)wj_db_to_gain(level_db));
    return is_taken_back ? hurry(ramp, length, wj_db_to_gain(boost_db)) : ramp;
}

// After silence the volume starts at its level, so that a louder one from before is never heard.
WJ_REALTIME static void apply_volume(wj_master_volume *volume, bool was_silent,
                                     const wj_master_period *period)
{
    const uint32_t length = wj_ramp_frames(period->rate_hz);
    const wj_ramp ramp = aim_volume(volume, was_silent ? (wj_ramp){0} : volume->ramp, period);
    const float gain = ramp.to;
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
