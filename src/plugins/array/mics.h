// Where the microphones of an array are.
#pragma once

#include "dsp/space.h"

enum { WJ_MAX_MICS = 4096 };

typedef struct wj_mics {
    uint32_t count;
    wj_place *places; // host memory
    wj_place centre;  // their mean
    double radius_m;  // from the centre to the farthest
} wj_mics;

// [configure] Reads the file of a `mics` key. It must have a row for each of `channels`, unless that is 0.
wj_status wj_mics_load(wj_node *node, const wj_value *file, size_t channels, wj_mics *mics);

// How much nearer than the centre a microphone is to a far source in that direction.
double wj_mics_lead_m(const wj_mics *mics, size_t mic, wj_place direction);
