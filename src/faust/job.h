// What a compiled program is given for a period. This file is also part of the text that is compiled at run
// time, so it includes nothing.
#pragma once

enum { WJ_FAUST_CHANGES = 16 };

// What a voice's `freq`, `gain` and `gate` are from a frame of the period on.
typedef struct wj_faust_change {
    int frame; // -1 if it came in an earlier period; past the end if it is for the next
    float freq, gain, gate;
} wj_faust_change;

typedef struct wj_faust_notes {
    int count; // 0 until the voice's first note
    wj_faust_change changes[WJ_FAUST_CHANGES];
} wj_faust_notes;

// How many samples lie between two instances, two channels of one, and two frames.
typedef struct wj_faust_strides {
    unsigned long instance, channel, frame;
} wj_faust_strides;

typedef struct wj_faust_job {
    const void *shared;          // the tables, the constants, and the state with which an instance starts
    int *state;                  // [instances / lanes][word][lanes]
    const float *controls;       // [control][instance]
    double *readouts;            // [field][instance]
    const wj_faust_notes *notes; // [voice], or NULL
    const float *in;
    float *out;
    wj_faust_strides in_strides, out_strides;
    unsigned instances, instances_per_voice;
    int frames;
} wj_faust_job;
