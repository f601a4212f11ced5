// Where the loudspeakers stand.
#pragma once

#include "dsp/space.h"

enum { WJ_MAX_SPEAKERS = 4096 };

typedef struct wj_speakers {
    const wj_value *file;
    uint32_t count;
    wj_place *places;  // host memory
    wj_place *facings; // the same; zeros where the file has none
} wj_speakers;

// [configure] Reads the file of a `speakers` key.
wj_status wj_speakers_load(wj_node *node, const wj_value *file, wj_speakers *speakers);
