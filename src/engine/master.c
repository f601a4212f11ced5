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

// A graph's sound may outlast it in a delay that is kept, and a shortened delay takes a ramp or two to fade
// over.
WJ_REALTIME static void hold_lag(wj_held_lag *held, const wj_boost_ahead *boost, uint64_t now,
                                 uint32_t length)
{
    const uint32_t asked = boost->lag;
    const uint64_t fade_end = now + 2 * (uint64_t)length;
    if (boost != held->source)
        held->end = fade_end + held->frames;
    else if (asked < held->asked && held->end < fade_end)
        held->end = fade_end;
    held->frames = now < held->end && held->frames > asked ? held->frames : asked;
    held->asked = asked;
    held->source = boost;
}

WJ_REALTIME static double boost_below(float flat_db, const wj_master_period *period)
{
    const double share = ((double)flat_db - period->volume_db) / WJ_LOUDNESS_SPAN_DB;
    return (double)period->boost->most_db * fmin(fmax(share, 0), 1);
}

WJ_REALTIME static void remember(wj_master_volume *self, const wj_master_period *period)
{
    const double boost_db = boost_below(period->boost->flat_db, period);
    for (uint64_t slot = self->frame / WJ_VOLUME_SLOT_FRAMES;
         slot * WJ_VOLUME_SLOT_FRAMES < self->frame + period->frames; slot++) {
        const bool is_new = slot * WJ_VOLUME_SLOT_FRAMES >= self->frame;
        wj_past_volume *past = &self->past[slot % WJ_VOLUME_SLOTS];
        past->volume_db = is_new ? period->volume_db : fmin(past->volume_db, period->volume_db);
        past->boost_db = is_new ? boost_db : fmax(past->boost_db, boost_db);
    }
}

// Sound that is on its way may play at the volume that it was boosted for, or so that its bass is as loud as
// at the present one. A boost takes a ramp's `length` to go.
WJ_REALTIME static double highest_level(const wj_master_volume *self, const wj_master_period *period,
                                        uint32_t length)
{
    const uint64_t lag = self->lag.frames > 0 ? (uint64_t)self->lag.frames + length : 0;
    const double bass_db = period->volume_db + boost_below(period->boost->least_flat_db, period);
    const uint64_t first = (self->frame > lag ? self->frame - lag : 0) / WJ_VOLUME_SLOT_FRAMES,
                   last = (self->frame + period->frames - 1) / WJ_VOLUME_SLOT_FRAMES;
    double level_db = period->volume_db;
    for (uint64_t age = 0; lag > 0 && age <= last - first && age < WJ_VOLUME_SLOTS; age++) {
        const wj_past_volume past = self->past[(last - age) % WJ_VOLUME_SLOTS];
        level_db = fmin(level_db, fmax(past.volume_db, bass_db - past.boost_db));
    }
    return level_db;
}

// Makes a ramp arrive within so many frames.
WJ_REALTIME static wj_ramp hurry(wj_ramp ramp, uint32_t length, uint32_t frames)
{
    if (frames == 0 || ramp.left <= frames)
        return ramp;
    const float level = wj_ramp_level(ramp, length, 0);
    ramp.left = frames;
    ramp.from = ramp.to + (level - ramp.to) * (float)length / (float)frames;
    return ramp;
}

// A lengthened delay plays boosted sound again, and fades it in over a ramp's length. So the level must fall
// faster than that, by the boost's factor.
WJ_REALTIME static wj_ramp aim_volume(wj_master_volume *self, wj_ramp ramp, const wj_master_period *period)
{
    const uint32_t length = wj_ramp_frames(period->rate_hz), lag_before = self->lag.frames;
    hold_lag(&self->lag, period->boost, self->frame, length);
    remember(self, period);
    const double level_db = highest_level(self, period, length);
    if (self->lag.frames > lag_before && level_db < fmin(self->level_db, period->volume_db))
        self->hurry_frames = (uint32_t)ceil(length / wj_db_to_gain(period->volume_db - level_db));
    ramp = hurry(wj_ramp_aim(ramp, length, (float)wj_db_to_gain(level_db)), length, self->hurry_frames);
    self->hurry_frames -= self->hurry_frames < period->frames ? self->hurry_frames : period->frames;
    self->level_db = level_db;
    self->frame += period->frames;
    return ramp;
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
