// One instance of an LV2 plugin, with a buffer for each of its ports.
#pragma once

#include "base/ring.h"
#include "plugins/lv2/features.h"
#include "plugins/lv2/state.h"

// Messages from one thread to another, each after its size.
typedef struct wj_lv2_queue {
    wj_ring ring;
    void *message; // the reader's copy of one
} wj_lv2_queue;

typedef struct wj_lv2_unit {
    const wj_lv2_model *model;
    LilvInstance *instance;
    wj_lv2_features features;
    float *controls; // one for each port
    void **buffers;  // the same; NULL for a control
    LV2_URID sequence_type, chunk_type;
    const LV2_Worker_Interface *worker; // or NULL
    wj_lv2_queue requests, responses;
    bool has_work_failed; // only for the loader
} wj_lv2_unit;

// [loader] `controls` has a value for each port. Whatever the result, close the unit.
wj_status wj_lv2_unit_open(wj_lv2_unit *unit, const wj_lv2_model *model, wj_node *node, const float *controls,
                           wj_lv2_state *state);
// [loader] Harmless on a zeroed unit.
void wj_lv2_unit_close(wj_lv2_unit *unit);

// [process] Runs a period on the unit's own buffers, with the events that were sent since the last. Returns
// whether it has left work for the worker.
bool wj_lv2_unit_run(wj_lv2_unit *unit, const float *controls, uint32_t frames, bool is_freewheeling);
// [process] Ends the period, with what the worker has finished. Returns the same.
bool wj_lv2_unit_finish(wj_lv2_unit *unit);

// [loader] Does all three for a period. Returns whether there was work.
bool wj_lv2_unit_run_alone(wj_lv2_unit *unit, const float *controls, uint32_t frames, bool is_freewheeling);

// [worker]
void wj_lv2_unit_work(wj_lv2_unit *unit);
// [worker, while the process thread leaves the unit alone] Makes the plugin forget its past.
void wj_lv2_unit_restart(wj_lv2_unit *unit);
