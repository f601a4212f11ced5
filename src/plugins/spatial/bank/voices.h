// Which responses each input of a bank is heard through, and how much. Both halves keep this the same way.
//
// A *voice* is one input through one choice of responses. A change begins a new voice at once, even while
// others are fading. Each voice fades in over the mix of those before it, so their weights always sum to 1.
#pragma once

#include "dsp/ramp.h"

enum { WJ_MOST_VOICES = 17, WJ_BLENDED_SETS = 3 };

// A bank that does not blend looks only at the first set.
typedef struct wj_set_choice {
    uint32_t sets[WJ_BLENDED_SETS];
    float weights[WJ_BLENDED_SETS];
    float level; // a gain that goes with these sets, and so must fade with them
} wj_set_choice;

// The coefficients begin with one of these for each input.
typedef struct wj_bank_setting {
    wj_set_choice choice;
    float gain;
} wj_bank_setting;

typedef struct wj_voicing {
    uint32_t period, fade_frames, ramp_frames;
    uint32_t fade_periods;
    uint32_t spacing; // the least periods between two changes: 1, unless a fade is very long
    uint32_t slots;   // for the voices of one input
} wj_voicing;

typedef struct wj_bank_voice {
    uint32_t set;
    uint32_t age; // periods since it began, up to `fade_periods`
    float level;
} wj_bank_voice;

// The state of one input. All zeros is the start.
typedef struct wj_bank_input {
    uint64_t periods;       // since the start, with this one
    uint32_t oldest, count; // of the ring of voices
    wj_set_choice choice;   // of the newest voice
    wj_ramp gain;
    wj_bank_voice voices[WJ_MOST_VOICES];
} wj_bank_input;

static inline wj_voicing wj_voicing_make(uint32_t period, uint32_t fade_frames, uint32_t ramp_frames)
{
    const uint32_t periods = (fade_frames - 1) / period + 1,
                   spacing = (periods - 1) / (WJ_MOST_VOICES - 1) + 1;
    const wj_voicing voicing = {period,  fade_frames, ramp_frames,
                                periods, spacing,     (periods - 1) / spacing + 2};
    return voicing;
}

// Where voice `number` lies in the ring. The oldest is number 0.
WJ_INLINE uint32_t wj_voice_slot(wj_voicing voicing, const wj_bank_input *input, uint32_t number)
{
    return (input->oldest + number) % voicing.slots;
}

WJ_INLINE bool wj_choices_differ(const wj_set_choice *a, const wj_set_choice *b)
{
    bool differ = a->level != b->level;
    for (size_t k = 0; k < WJ_BLENDED_SETS; k++)
        differ |= a->sets[k] != b->sets[k] || a->weights[k] != b->weights[k];
    return differ;
}

// Moves on to the next period: ends the voices that a later one has replaced, and begins one for a change.
WJ_INLINE void wj_bank_input_advance(wj_voicing voicing, wj_bank_input *input, const wj_bank_setting *setting)
{
    input->periods++;
    input->gain =
        wj_ramp_aim(wj_ramp_advance(input->gain, voicing.period), voicing.ramp_frames, setting->gain);
    uint32_t ended = 0, newest_age = 0;
    for (uint32_t number = 0; number < input->count; number++) {
        wj_bank_voice *voice = &input->voices[wj_voice_slot(voicing, input, number)];
        voice->age += voice->age < voicing.fade_periods;
        ended = voice->age == voicing.fade_periods ? number : ended;
        newest_age = voice->age;
    }
    input->oldest = wj_voice_slot(voicing, input, ended);
    input->count -= ended;
    const bool may_change = input->count == 1 || newest_age >= voicing.spacing;
    if (input->count == 0 || (may_change && wj_choices_differ(&input->choice, &setting->choice))) {
        const wj_bank_voice voice = {setting->choice.sets[0], 0, setting->choice.level};
        input->voices[wj_voice_slot(voicing, input, input->count++)] = voice;
        input->choice = setting->choice;
    }
}

// Fades frame `i` of a voice that is not the oldest into the `mix` of those before it. `before` is the sample
// of the voice just before, so a voice that sounds the same changes no bit.
WJ_INLINE float wj_voice_fade_in(wj_voicing voicing, uint32_t age, uint32_t i, float mix, float before,
                                 float own)
{
    const int32_t done = (int32_t)(age * voicing.period + i + 1), length = (int32_t)voicing.fade_frames;
    return mix + (float)(done < length ? done : length) / (float)length * (own - before);
}
