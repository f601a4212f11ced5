// What the two halves of `doppler` share: which pulses make which map, and where their values go.
#pragma once

#include <warpjack/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wj_doppler_plan {
    uint32_t pulses, fft_size;
    size_t bins;  // along a profile
    size_t cells; // in a pulse: the bins of all its channels
} wj_doppler_plan;

typedef struct wj_pace {
    wj_stamp first, last; // of the pulses since it last broke; the index of `last` is -1 if none has come
    bool breaks;          // the last came out of step
} wj_pace;

// The node's `setup`. Pulse n waits in slot n % pulses of `ring`, and map m starts at pulse m * hop.
typedef struct wj_mapper {
    wj_doppler_plan plan;
    int64_t hop;
    wj_fft_kind kind;     // the one that puts what moves away at positive frequencies
    double half_wave_m;   // a target that moves this far turns its echo once
    double interval_s;    // between pulses; 0 to measure it
    bool sets_times;      // by that interval, whatever the pulses' own times
    float *window;        // [pulses]
    float *weights;       // [pulses]: the window, with 0 for the pulses that this map lacks
    bool has_new_weights; // since the last transform
    wj_stamp *held;       // [pulses], by slot; the index is -1 in an empty one
    int64_t next_pulse, next_map;
    bool has_made_map;

    // The half's part.
    wj_status (*store)(wj_node *node, uint32_t slot, const wj_complex *pulses, size_t count);
    wj_status (*transform)(wj_node *node, uint32_t first_slot);
    wj_fft *fft;
    wj_complex *ring, *padded, *transformed, *map; // local memory
    wj_pace pace;
    int64_t skipped; // places, at the breaks so far: a pulse's place is its index and these
} wj_mapper;

// Takes the local memory, and plans `rows` transforms at a time.
wj_status wj_mapper_create(wj_node *node, size_t rows);
wj_status wj_mapper_consume(wj_node *node, const wj_batch *batch);
wj_status wj_mapper_flush(wj_node *node);

// Point `i` of the transform of one cell.
WJ_INLINE wj_complex wj_doppler_point(wj_doppler_plan plan, const wj_complex *ring, const float *weights,
                                      uint32_t first_slot, size_t cell, uint32_t i)
{
    wj_complex point = {0, 0};
    if (i < plan.pulses && weights[i] != 0) {
        const uint32_t slot = first_slot + i < plan.pulses ? first_slot + i : first_slot + i - plan.pulses;
        point = ring[slot * plan.cells + cell];
        point.re *= weights[i];
        point.im *= weights[i];
    }
    return point;
}

// Where bin `i` of a cell's transform lies in the map [channel][speed][range].
WJ_INLINE size_t wj_doppler_place(wj_doppler_plan plan, size_t cell, uint32_t i)
{
    const uint32_t shifted = i + plan.fft_size / 2;
    const uint32_t speed = shifted < plan.fft_size ? shifted : shifted - plan.fft_size;
    return (cell / plan.bins * plan.fft_size + speed) * plan.bins + cell % plan.bins;
}

#ifdef __cplusplus
}
#endif
