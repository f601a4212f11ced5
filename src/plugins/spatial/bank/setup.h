// What `configure` of `bank` or `binaural` finds, for both halves.
//
// As in `convolve`, the taps are cut into *levels* of growing blocks, and those into *partitions*. Here a
// level begins one period before its block length, so a single pass over it gives a whole block of output
// that starts with the current period. Only the spectra of the input are history, and they do not depend on
// the set.
//
// So a voice needs one pass over every level when it begins, and then one over each level in each of that
// level's *cycles*. The inputs take turns at those.
#pragma once

#include "plugins/audio/convolve/setup.h"
#include "plugins/spatial/bank/blend.h"

enum { WJ_BANK_LEVELS = 6, WJ_MOST_RESPONSES = 1 << 20 };

typedef struct wj_bank_level {
    wj_level sizes;
    // What the levels before this one take up.
    uint32_t first_bin;   // in the spectra of a response, or of an input
    uint32_t first_sum;   // in the spectra of a voice's output, one for each level
    uint32_t first_frame; // in the samples of a voice's output, a block for each level
} wj_bank_level;

typedef struct wj_bank_shape {
    uint32_t inputs, outputs, sets;
    uint32_t taps;    // of every response, without the silence that all end with
    uint32_t history; // frames of each input that are kept; a power of two
    wj_voicing voicing;
    bool blends; // each voice has responses of its own, which are made from its choice as it begins
    uint32_t level_count;
    uint32_t bins, sums, frames; // what all levels take up
    wj_bank_level levels[WJ_BANK_LEVELS];
} wj_bank_shape;

// The node's `setup` begins with this.
typedef struct wj_bank {
    wj_convolution loaded; // first, since convolve's loaders look for it there; a route's input is its set
    wj_fir *responses;     // [set][output]; temporary
    wj_bank_shape shape;
    wj_blend_source blend; // if the shape `blends`
} wj_bank;

// [configure] Sets aside room for the cutter's routes.
wj_status wj_bank_make_room(wj_node *node, size_t sets);
// [configure] Once the cutter has made its filters: fills in `responses`, and `taps` of the shape.
wj_status wj_bank_take_responses(wj_node *node);
// [configure] Then chooses the levels, and fills in the rest of the shape.
void wj_bank_lay_out(wj_node *node, double fade_ms);

// Gives `count` taps of a response, from tap `first` on.
static inline void wj_fir_copy(const wj_fir *filter, uint32_t first, uint32_t count, float *taps)
{
    for (uint32_t i = 0, tap = first; i < count; i++, tap++)
        taps[i] =
            tap >= filter->start && tap < filter->end ? filter->gain * filter->taps[tap - filter->start] : 0;
}

// How many sets of spectra are resident.
WJ_INLINE size_t wj_bank_stored_sets(const wj_bank_shape *shape)
{
    return shape->blends ? (size_t)shape->inputs * shape->voicing.slots : shape->sets;
}

// Which of them a voice uses.
WJ_INLINE size_t wj_bank_set_of(const wj_bank_shape *shape, const wj_bank_input *state, size_t input,
                                uint32_t slot)
{
    return shape->blends ? input * shape->voicing.slots + slot : state->voices[slot].set;
}

// The taps of a partition, of which the last may be short.
WJ_INLINE uint32_t wj_partition_taps(wj_level level, uint32_t partition)
{
    const uint32_t rest = level.end_tap - level.first_tap - partition * level.block;
    return rest < level.block ? rest : level.block;
}

// Where a level stands for one input.
typedef struct wj_bank_time {
    uint32_t phase;  // periods since its last cycle began
    uint32_t newest; // the place of the last spectrum in its ring; older ones lie before it
    uint32_t valid;  // how many date from after the start. So a reset need not clear them.
} wj_bank_time;

WJ_INLINE wj_bank_time wj_bank_time_of(const wj_bank_shape *shape, wj_level level, size_t input,
                                       uint64_t periods)
{
    const uint64_t turn = periods + input * level.periods / shape->inputs, cycles = turn / level.periods;
    const wj_bank_time time = {(uint32_t)(turn % level.periods), (uint32_t)(cycles % level.partitions),
                               (uint32_t)(cycles < level.partitions ? cycles : level.partitions)};
    return time;
}

// Whether a voice makes a pass over that level in this period.
WJ_INLINE bool wj_voice_is_due(wj_bank_voice voice, wj_bank_time time)
{
    return voice.age == 0 || time.phase == 0;
}
