// What the parts of `faust` share. The coefficients are the `controls` of a wj_faust_job.
#pragma once

#include "faust/job.h"
#include "plugins/faust/voices.h"

#ifdef __cplusplus
extern "C" {
#endif

// The node's `setup`.
typedef struct wj_faust_rack {
    const struct wj_faust_program *program;
    uint32_t inputs, outputs;           // of one instance
    uint32_t shared_words, state_words; // see wj_faust_code
    uint32_t voices;                    // or 0
    float scale;                        // of the sum of the instances; 0 if each has channels of its own
    size_t readout_row;

    // The CUDA module cannot call into the program by name. The caller frees `*cubin`.
    wj_status (*compile_for_gpu)(const struct wj_faust_rack *rack, int architecture, char **cubin,
                                 wj_error *error);
    // Set by the half: gives up its code.
    void (*unload)(wj_node *node);
} wj_faust_rack;

// [create] Takes the memory of a job whose state has that many lanes, and of its voices.
static inline wj_status wj_faust_job_create(wj_node *node, uint32_t lanes, wj_faust_job *job,
                                            wj_faust_keyboard *keyboard)
{
    const wj_faust_rack *rack = (const wj_faust_rack *)node->setup;
    const size_t groups = (node->instances + lanes - 1) / lanes, period = node->period;
    const size_t width = node->in_channels / node->instances; // 1 also if one channel goes to every input
    const wj_faust_strides in = {width * period, width > 1 ? period : 0, 1},
                           out = {rack->outputs * period, period, 1};
    job->shared = wj_allocate(node, WJ_MEMORY_LOCAL, rack->shared_words, sizeof(int));
    job->state = (int *)wj_allocate(node, WJ_MEMORY_STATE, groups * lanes, rack->state_words * sizeof(int));
    job->readouts = node->host->readout(node, rack->readout_row);
    job->in_strides = in;
    job->out_strides = out;
    job->instances = node->instances;
    job->frames = (int)period;
    if (rack->voices > 0) {
        wj_faust_keyboard_create(node, rack->voices, keyboard);
        job->notes = keyboard->notes;
        job->instances_per_voice = node->instances / rack->voices;
    }
    return node->error->status;
}

extern const wj_half wj_faust_cpu;

#ifdef __cplusplus
}
#endif
