// SOFA files (AES69) of a listener's two ears. They are HDF5, and are read as any dataset is.
#pragma once

#include "dsp/space.h"
#include "formats/array.h"

enum { WJ_EARS = 2, WJ_MOST_SOFA_SETS = 1 << 17 };

// One emitter of one measurement.
typedef struct wj_sofa_set {
    wj_place source;        // from the listener, along the room's axes
    wj_rotation view;       // of the listener
    double delays[WJ_EARS]; // in frames
} wj_sofa_set;

typedef struct wj_sofa {
    bool is_room;
    double rate_hz;
    size_t count, taps;
    wj_sofa_set *sets;

    wj_array responses;
    size_t emitters;
    bool has_emitters_last;
    float *scratch;
} wj_sofa;

// Reads all but the responses. It needs closing even if this fails.
wj_status wj_sofa_open(wj_sofa *sofa, const char *path, wj_error *error);
// Gives `take` each response without its delay, in the file's order.
typedef void wj_sofa_taker(void *context, size_t set, size_t ear, const float *taps);
wj_status wj_sofa_read(const wj_sofa *sofa, wj_sofa_taker *take, void *context, wj_error *error);
void wj_sofa_close(wj_sofa *sofa);
