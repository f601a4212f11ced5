// All that the process thread needs of a built graph. Nothing here points to the preset, and only the command
// queue and `boost` change once the loader has filled it in.
#pragma once

#include "engine/command_queue.h"
#include "engine/master.h"
#include "engine/program.h"

typedef struct wj_plan {
    wj_engine *engine;
    wj_format format;
    uint32_t inputs, outputs;
    uint32_t latency;               // frames from an input to an output
    wj_boost_ahead boost;           // for the host's volume
    float *input;                   // [inputs][period]
    const float *output;            // [outputs][period]
    const wj_midi_stream *midi_out; // for the port, or NULL
    wj_instance **instances;
    size_t instance_count;
    wj_program program;
    wj_command_queue commands; // in memory that the device reaches too
} wj_plan;
