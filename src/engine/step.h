// One step of the signal lane: a call to a plugin, or the engine's own work between two of those.
#pragma once

#include "engine/instance.h"

typedef enum wj_step_kind {
    WJ_STEP_GATHER,
    WJ_STEP_PROCESS,
    WJ_STEP_OUTLET,
    WJ_STEP_HOP, // a process and its outlet, in a child; see hop.h
    WJ_STEP_BLEND,
    WJ_STEP_RELAY, // always on the host
    WJ_STEP_AFTER
} wj_step_kind;

typedef struct wj_step {
    wj_step_kind kind;
    const wj_backend *backend;
    wj_instance *instance; // of a call to a plugin, or the receiver of a relay
    // It cuts frames from a simulator or a file. Those pause while the graph does, so it misses no time.
    bool has_own_time;
    union {
        wj_gather gather;
        wj_block block;
        wj_outlet outlet;
        wj_blend blend;
        wj_midi_relay relay;
    };
    size_t place_in_hop; // from 0. The first step plays the whole hop.
} wj_step;

// [any] Gives the steps of a WJ_STEP_PROCESS or WJ_STEP_AFTER of a node, and returns how many there are.
// `latency_frames` is that of its input.
size_t wj_steps_of_call(wj_step_kind kind, wj_instance *instance, const float *in, uint32_t latency_frames,
                        wj_step steps[2]);

// [process; loader for a device] Does or enqueues the step.
wj_status wj_step_run(const wj_step *step, wj_stream *stream, wj_error *error);
// [process] Does it for the period at `position`. Live, a node that fails is silenced, and this succeeds.
wj_status wj_step_run_on_host(const wj_step *step, const wj_position *position, wj_error *error);
