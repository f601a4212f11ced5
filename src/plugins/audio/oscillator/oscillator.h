// What the two halves of `oscillator` share.
#pragma once

#include "dsp/fade.h"
#include "dsp/ramp.h"
#include "plugins/audio/oscillator/shapes.h"

// The step of a voice at or above half the rate. It fades out at the pitch that it had.
#define WJ_KEEP_STEP UINT64_MAX

// The coefficients are one of these for each voice.
typedef struct wj_voice_rule {
    uint64_t step;
    float level;
    uint32_t shape;
} wj_voice_rule;

typedef struct wj_voice {
    uint64_t phase, step;
    wj_ramp level;
    uint32_t left;     // of the fade between the shapes
    uint16_t from, to; // shapes
} wj_voice;

// `configure` leaves one in `setup`, and `wj_bank_create` adds the local memory.
typedef struct wj_bank {
    uint32_t voice_count, channels, fade_frames;
    uint64_t seed;
    wj_sweep sweep;
    struct {
        uint32_t count; // 0 unless MIDI plays it; see keyboard.h
        uint32_t attack_frames, release_frames;
        double bend_semitones;
    } notes;
    wj_voice *voices;
    uint64_t *age; // frames since the start
    float *edges;  // [WJ_EDGE_ROWS][WJ_EDGE_COLUMNS]
    const float *host_edges;
} wj_bank;

// A sine voice over a few frames, for which the upper half of its phase is enough.
enum { WJ_RUN_FRAMES = 32 };
typedef struct wj_sine_run {
    uint32_t phase, step;
    float level, slope, ramp_left;
} wj_sine_run;

static inline wj_status wj_bank_create(wj_node *node, wj_bank *bank)
{
    const size_t edge_bytes = sizeof(float) * WJ_EDGE_ROWS * WJ_EDGE_COLUMNS;
    *bank = *(const wj_bank *)node->setup;
    bank->voices = (wj_voice *)wj_allocate(node, WJ_MEMORY_STATE, bank->voice_count, sizeof(wj_voice));
    bank->age = (uint64_t *)wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof(uint64_t));
    bank->edges = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, edge_bytes);
    WJ_TRY(node->error->status);
    return node->host->upload(node, bank->edges, bank->host_edges, edge_bytes);
}

// A channel sums this voice and every `channels`th after it.
WJ_INLINE uint32_t wj_first_voice(const wj_bank *bank, uint32_t channel)
{
    return channel % bank->voice_count;
}

// Voice `v` as the period starts, with its rule taken up.
WJ_INLINE wj_voice wj_voice_aim(const wj_bank *bank, uint32_t v, wj_voice_rule rule)
{
    wj_voice voice = bank->voices[v];
    if (!voice.level.started)
        voice.to = (uint16_t)rule.shape;
    if (rule.step != WJ_KEEP_STEP)
        voice.step = rule.step;
    voice.level = wj_ramp_aim(voice.level, bank->fade_frames, rule.level);
    return voice;
}

WJ_INLINE void wj_voice_advance(const wj_bank *bank, uint32_t v, wj_voice_rule rule, uint32_t frames)
{
    wj_voice voice = wj_voice_aim(bank, v, rule);
    voice.phase += voice.step * frames;
    voice.level = wj_ramp_advance(voice.level, frames);
    if (wj_fade_advance(&voice.left, bank->fade_frames, voice.to != rule.shape, frames)) {
        voice.from = voice.to;
        voice.to = (uint16_t)rule.shape;
    }
    bank->voices[v] = voice;
}

WJ_INLINE float wj_voice_shape(const wj_bank *bank, uint32_t v, const wj_voice *voice, uint32_t shape,
                               uint32_t i)
{
    if (shape == WJ_NOISE)
        return wj_random(bank->seed << 32 | v, *bank->age + i);
    if (shape == WJ_SWEEP)
        return wj_sweep_at(&bank->sweep, *bank->age + i);
    return wj_periodic_shape(shape, bank->edges, voice->phase + voice->step * i, voice->step);
}

// Frame `i` of the period, for any voice.
WJ_INLINE float wj_voice_sample(const wj_bank *bank, uint32_t v, const wj_voice *voice, wj_voice_rule rule,
                                uint32_t i)
{
    const wj_fade fade = wj_fade_at(voice->left, bank->fade_frames, voice->to != rule.shape, i);
    float sample = wj_voice_shape(bank, v, voice, fade.is_next ? rule.shape : voice->to, i);
    if (fade.old > 0)
        sample = wj_fade_blend(
            fade, wj_voice_shape(bank, v, voice, fade.is_next ? voice->to : voice->from, i), sample);
    return sample * wj_ramp_level(voice->level, bank->fade_frames, i + 1);
}

WJ_INLINE bool wj_voice_is_sine(const wj_voice *voice, wj_voice_rule rule)
{
    return rule.shape == WJ_SINE && voice->to == WJ_SINE && voice->left == 0;
}

// The run that starts at frame `first` of the period.
WJ_INLINE wj_sine_run wj_sine_run_from(const wj_bank *bank, const wj_voice *voice, uint32_t first)
{
    const wj_ramp level = voice->level;
    const wj_sine_run run = {(uint32_t)((voice->phase + voice->step * first) >> 32),
                             (uint32_t)(voice->step >> 32), level.to,
                             level.left ? (level.from - level.to) / (float)bank->fade_frames : 0,
                             (float)level.left - (float)(first + 1)};
    return run;
}

// For a run without a slope.
WJ_INLINE float wj_steady_run_at(wj_sine_run run, uint32_t i)
{
    return run.level * wj_sine(run.phase + run.step * i);
}

WJ_INLINE float wj_sine_run_at(wj_sine_run run, uint32_t i)
{
    const float left = run.ramp_left - (float)(int32_t)i;
    run.level += run.slope * (left > 0 ? left : 0);
    return wj_steady_run_at(run, i);
}
