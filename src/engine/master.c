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

// A fall comes at once. A rise waits until the sound that was boosted for the lower volume has played.
WJ_REALTIME static double hold_rise(wj_master_volume *self, const wj_master_period *period)
{
    const double asked_db = period->volume_db;
    if (!self->ramp.started || period->rise_lag == 0) {
        self->waiting = 0;
        return self->level_db = asked_db;
    }
    self->level_db = fmin(self->level_db, asked_db);
    if (self->waiting > 0) {
        self->rising_db = fmin(self->rising_db, asked_db);
        self->waiting -= self->waiting < period->frames ? self->waiting : period->frames;
        if (self->waiting == 0)
            self->level_db = self->rising_db;
    }
    if (self->waiting == 0 && asked_db > self->level_db) {
        self->rising_db = asked_db;
        self->waiting = period->rise_lag;
    }
    return self->level_db;
}

// After silence the volume starts at its level, so that a louder one from before is never heard.
WJ_REALTIME static void apply_volume(wj_master_volume *volume, bool was_silent,
                                     const wj_master_period *period)
{
    const uint32_t length = wj_ramp_frames(period->rate_hz);
    const float gain = (float)wj_db_to_gain(hold_rise(volume, period));
    const wj_ramp ramp = wj_ramp_aim(was_silent ? (wj_ramp){0} : volume->ramp, length, gain);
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
