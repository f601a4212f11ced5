// The signal lane as a flat list of steps, in segments that each run on one side of the bus.
#pragma once

#include "engine/instance.h"

struct wj_graph;

typedef enum wj_step_kind {
    WJ_STEP_GATHER,
    WJ_STEP_PROCESS,
    WJ_STEP_OUTLET,
    WJ_STEP_BLEND,
    WJ_STEP_AFTER
} wj_step_kind;

typedef struct wj_step {
    wj_step_kind kind;
    const wj_backend *backend;
    wj_instance *instance; // of a call to a plugin
    union {
        wj_gather gather;
        wj_block block;
        wj_outlet outlet;
        wj_blend blend;
    };
} wj_step;

// What a hand-over adds around one node. A blend without `out` is left out.
typedef struct wj_detour {
    wj_blend input;
    wj_instance *twin; // runs beside it: its predecessor, or a successor that is being primed
    wj_blend twin_input, output;
} wj_detour;

typedef struct wj_segment {
    wj_step *steps;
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

// [loader] `detours` has one entry for each vertex, or is NULL. The program's memory comes from `store`.
wj_status wj_program_compile(wj_program *program, const struct wj_graph *graph, const wj_detour *detours,
                             wj_store *store, wj_error *error);
void wj_program_free(wj_program *program, const wj_backend *backend);

// [process; loader for a device] Does or enqueues one step.
wj_status wj_step_run(const wj_step *step, wj_stream *stream, wj_error *error);
