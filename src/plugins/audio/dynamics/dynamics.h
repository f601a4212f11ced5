// What `compressor` and `gate` share, in both halves.
//
// Each sample goes through three steps: `sense` its level, `follow` that in time, and turn the result into a
// gain. Only the second depends on the sample before. The input is the node's channels, and then those of its
// side chain, if it has one. The coefficients are one wj_dynamics_rule.
#pragma once

#include "dsp/ramp.h"

#include <math.h>

typedef enum wj_dynamics_kind { WJ_PEAK_COMPRESSOR, WJ_LOG_COMPRESSOR, WJ_GATE } wj_dynamics_kind;

typedef struct wj_dynamics_setup {
    wj_dynamics_kind kind;
    uint32_t first_key, keys; // the input channels whose level counts
    uint32_t ramp_frames;
    uint32_t readout_row;
} wj_dynamics_setup;

// The settings that glide. A compressor's are in dB, and a gate's are factors.
enum { WJ_THRESHOLD, WJ_SLOPE, WJ_KNEE, WJ_MAKEUP, WJ_FLOOR, WJ_LINK, WJ_GLIDING_SETTINGS };

typedef struct wj_dynamics_rule {
    float settings[WJ_GLIDING_SETTINGS];
    float attack, release; // the share of the way that one frame goes
    uint32_t hold_frames;
} wj_dynamics_rule;

typedef struct wj_dynamics_glide {
    wj_ramp ramps[WJ_GLIDING_SETTINGS];
    uint32_t length;
} wj_dynamics_glide;

// In float32, a slow release would stop short of its end.
typedef struct wj_dynamics_envelope {
    double held, smooth;
    uint32_t countdown;
} wj_dynamics_envelope;

typedef struct wj_dynamics_channel {
    wj_dynamics_glide glide;
    wj_dynamics_envelope envelope;
    float reduction_db; // the deepest of the last period
} wj_dynamics_channel;

typedef struct wj_dynamics {
    wj_dynamics_channel *channels;
    float *loudest; // [period], among the keys
    double *readout;
} wj_dynamics;

// Where the log detector starts. Its levels count from here, since a state starts as zeros.
#define WJ_LOG_DETECTOR_START_DB (-100.0F)

WJ_INLINE wj_dynamics_glide wj_dynamics_aim(wj_dynamics_glide glide, const wj_dynamics_rule *rule,
                                            uint32_t length)
{
    glide.length = length;
    for (int s = 0; s < WJ_GLIDING_SETTINGS; s++)
        glide.ramps[s] = wj_ramp_aim(glide.ramps[s], length, rule->settings[s]);
    return glide;
}

WJ_INLINE wj_dynamics_glide wj_dynamics_advance(wj_dynamics_glide glide, uint32_t frames)
{
    for (int s = 0; s < WJ_GLIDING_SETTINGS; s++)
        glide.ramps[s] = wj_ramp_advance(glide.ramps[s], frames);
    return glide;
}

// At frame `i` of the period.
WJ_INLINE float wj_dynamics_setting(const wj_dynamics_glide *glide, int setting, uint32_t i)
{
    return wj_ramp_level(glide->ramps[setting], glide->length, i + 1);
}

WJ_INLINE float wj_dynamics_loudest(wj_dynamics_setup setup, const wj_block *block, uint32_t i)
{
    float peak = 0;
    for (size_t c = setup.first_key; c < setup.first_key + setup.keys; c++)
        peak = fmaxf(peak, fabsf(block->in[c * block->frames + i]));
    return peak;
}

// The samples whose level counts for a channel that is not linked.
WJ_INLINE const float *wj_dynamics_own_key(wj_dynamics_setup setup, const wj_block *block,
                                           const float *loudest, size_t channel)
{
    const bool has_own = setup.first_key == 0 || setup.first_key == setup.keys;
    return has_own ? block->in + (setup.first_key + channel) * block->frames : loudest;
}

// The reduction in dB for a steady level. The knee is a parabola, centred on the threshold.
WJ_INLINE float wj_compressor_curve(const wj_dynamics_glide *glide, uint32_t i, float level_db)
{
    const float knee = wj_dynamics_setting(glide, WJ_KNEE, i);
    const float over = level_db - wj_dynamics_setting(glide, WJ_THRESHOLD, i), into = over + knee / 2;
    const float excess = into <= 0 ? 0 : into >= knee ? over : into * into / (2 * knee);
    return wj_dynamics_setting(glide, WJ_SLOPE, i) * excess;
}

WJ_INLINE float wj_dynamics_sense_one(wj_dynamics_kind kind, const wj_dynamics_glide *glide, uint32_t i,
                                      float sample)
{
    if (kind == WJ_GATE)
        return fabsf(sample) >= glide->ramps[WJ_THRESHOLD].to ? 1 : 0;
    const float level_db = 20 * log10f(fabsf(sample) + 1e-9F);
    return kind == WJ_LOG_COMPRESSOR ? level_db - WJ_LOG_DETECTOR_START_DB
                                     : wj_compressor_curve(glide, i, level_db);
}

// A compressor's reduction in dB, the level for its log detector, or whether a gate is to open.
WJ_INLINE float wj_dynamics_sense(wj_dynamics_kind kind, const wj_dynamics_glide *glide, uint32_t i,
                                  float own, float loudest)
{
    const float link = wj_dynamics_setting(glide, WJ_LINK, i);
    const float alone = link < 1 ? wj_dynamics_sense_one(kind, glide, i, own) : 0;
    const float linked = link > 0 ? wj_dynamics_sense_one(kind, glide, i, loudest) : 0;
    return (1 - link) * alone + link * linked;
}

WJ_INLINE float wj_dynamics_follow(wj_dynamics_kind kind, const wj_dynamics_rule *rule,
                                   wj_dynamics_envelope *envelope, float sensed)
{
    const double attack = (double)rule->attack, release = (double)rule->release;
    double goal = (double)sensed;
    if (kind == WJ_PEAK_COMPRESSOR) {
        goal = envelope->held = fmax(goal, envelope->held + release * (goal - envelope->held));
    } else if (kind == WJ_GATE) {
        // It counts down from the top, so that zero is closed and a new `hold_ms` applies at once.
        envelope->countdown = sensed > 0 ? UINT32_MAX : envelope->countdown - (envelope->countdown > 0);
        goal = UINT32_MAX - envelope->countdown <= rule->hold_frames ? 1 : 0;
    }
    const bool attacks = kind == WJ_PEAK_COMPRESSOR || goal >= envelope->smooth;
    envelope->smooth += (attacks ? attack : release) * (goal - envelope->smooth);
    return (float)envelope->smooth;
}

// The gain for a frame. `deepest` starts at 0, and is for wj_dynamics_reduction_db.
WJ_INLINE float wj_dynamics_gain(wj_dynamics_kind kind, const wj_dynamics_glide *glide, uint32_t i,
                                 float followed, float *deepest)
{
    if (kind == WJ_GATE) {
        const float floor = wj_dynamics_setting(glide, WJ_FLOOR, i), gain = followed + floor * (1 - followed);
        *deepest = fmaxf(*deepest, 1 / gain);
        return gain;
    }
    const float reduction_db = kind == WJ_LOG_COMPRESSOR
                                   ? wj_compressor_curve(glide, i, followed + WJ_LOG_DETECTOR_START_DB)
                                   : followed;
    *deepest = fmaxf(*deepest, reduction_db);
    return expf((wj_dynamics_setting(glide, WJ_MAKEUP, i) - reduction_db) * (float)(M_LN10 / 20));
}

WJ_INLINE float wj_dynamics_reduction_db(wj_dynamics_kind kind, float deepest)
{
    return kind == WJ_GATE ? 20 * log10f(fmaxf(deepest, 1)) : deepest;
}

static inline wj_status wj_dynamics_create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_dynamics *self = (wj_dynamics *)wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    node->state = self;
    self->channels =
        (wj_dynamics_channel *)wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof *self->channels);
    self->loudest = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, node->period, sizeof(float));
    self->readout = node->host->readout(node, ((const wj_dynamics_setup *)node->setup)->readout_row);
    return node->error->status;
}
