// The signal lane as a flat list of steps, in segments that each run on one side of the bus.
#pragma once

#include "engine/instance.h"

struct wj_graph;

typedef enum wj_step_kind { WJ_STEP_GATHER, WJ_STEP_PROCESS, WJ_STEP_AFTER } wj_step_kind;

typedef struct wj_step {
    wj_step_kind kind;
    const wj_backend *backend;
    const wj_gather *gather;
    wj_instance *instance;
    wj_block block;
    uint32_t latency; // of the block's input
} wj_step;

typedef struct wj_segment {
    const wj_step *steps;
    size_t count;
    wj_recording *recording; // of a device's steps; NULL for the host's
} wj_segment;

typedef struct wj_program {
    wj_step *steps;
    size_t step_count;
    wj_segment *segments; // what the output waits for
    size_t segment_count;
    // What it does not wait for. The device's part is launched right behind `last_on_device`.
    wj_segment device_after, host_after;
    const wj_segment *last_on_device;
} wj_program;

// [loader] The program's memory comes from the graph's store.
wj_status wj_program_compile(wj_program *program, struct wj_graph *graph, wj_error *error);
void wj_program_free(wj_program *program, const wj_backend *backend);

// [process; loader for a device] Does or enqueues one step.
wj_status wj_step_run(const wj_step *step, wj_stream *stream, wj_error *error);
