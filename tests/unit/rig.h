// A live clock on the fake device, with one input and two outputs, that the test calls in place of JACK.
#pragma once

#include "engine/live.h"
#include "fake_device.h"
#include "unit.h"

enum { PERIOD = 64 };

typedef struct test_rig {
    wj_engine engine;
    wj_stage *stage;
    wj_live live;
    wj_error error;
    float in[PERIOD], out[2][PERIOD];
    int periods;
    int64_t origin_ns;
} test_rig;

extern test_rig rig;

void start_engine(uint32_t pipeline);
// Builds a preset to follow `previous`, which may be NULL.
wj_stage *build_stage(const char *text, const wj_stage *previous);
// Both, and offers the stage.
void start(const char *text, uint32_t pipeline);
int stop(void **state);

// When a period begins, counting from 0. That is an hour ahead of the clock, so no time passes by itself.
int64_t time_of(double period);
// Plays a period. The input counts its samples from 1.
void tick(void);
// Ends a stall of the device.
void resume(void);
void set(wj_graph *graph, const char *address, double number, int64_t due_ns);
// Numbers below 1 stand for silence.
void assert_counts_from(const float *samples, int first);
