// `plugins --validate`, and what its parts share.
#pragma once

#include "cli/commands.h"

wj_status wj_validate(const wj_options *options, wj_catalogue catalogue, const wj_plugin *plugin,
                      wj_error *error);

// Lets allocations be counted. That may take starting the program again, so call it first.
wj_status wj_hook_allocator(const wj_options *options, wj_error *error);
// Counts this thread's allocations and frees in `*counter` from now on, or stops if that is NULL.
void wj_count_allocations(size_t *counter);

// Gives a stand-in for a plugin, valid until the next call. If its `derive` writes too far, it fills in
// `overrun`.
const wj_plugin *wj_watch_derive(const wj_plugin *plugin, wj_error *overrun);

// Writes the files that examples may name, into the working directory.
wj_status wj_write_example_files(wj_error *error);

// Every trial's period divides this, and a trial lasts three times as long.
enum { WJ_TRIAL_STEP_FRAMES = 17 * 256 };

// One run of the node under test, on noise.
typedef struct wj_trial {
    wj_preset_source source;
    size_t node;
    // After one step, a live key is set to `later`, unless this is NULL. After two, the node is reset.
    const char *live_address;
    double later;
} wj_trial;

typedef struct wj_trial_result {
    void *data; // the node's output; the caller frees it
    size_t bytes;
    wj_element element;
    double input_power; // of a signal plugin that has an input: the mean square
    uint32_t sample_faults;
    size_t allocations;
} wj_trial_result;

// Takes the frames of the node under test.
extern const wj_plugin wj_probe_plugin;

wj_status wj_run_trial(const wj_trial *trial, wj_engine *engine, uint32_t period, wj_trial_result *result,
                       wj_error *error);

typedef struct wj_verdict {
    double worst_db; // of the agreement between runs
    bool is_silent;  // there was an output, and it held nothing to compare
    bool overflows;  // to infinity
} wj_verdict;

// The first engine is the CPU's. WJ_FAILED is the plugin's fault; another failure means that it refused the
// trial.
wj_status wj_reach_verdict(const wj_trial *trial, wj_engine *engines, size_t engine_count, bool gives_frames,
                           wj_verdict *verdict, wj_error *fault);
