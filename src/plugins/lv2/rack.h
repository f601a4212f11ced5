// What the parts of `lv2` share. The coefficients are one float for each of the plugin's ports, and then
// a wj_lv2_press for each trigger.
#pragma once

#include "base/worker.h"
#include "formats/held_keys.h"
#include "plugins/lv2/events.h"

typedef struct wj_lv2_press {
    float value;
    uint32_t serial; // see WJ_TRIGGER
} wj_lv2_press;

typedef struct wj_lv2_trigger {
    uint32_t port;
    wj_lv2_press last;
    bool is_due, is_down;
} wj_lv2_trigger;

// The node's `setup`: as many instances as its channels need.
typedef struct wj_lv2_rack {
    const wj_lv2_model *model;
    wj_lv2_unit *units;
    uint32_t unit_count;
    uint32_t run_frames;
    uint32_t width;              // input channels for each unit
    float *first_controls;       // those with which the latency was measured
    uint32_t own_latency;        // the plugin's, as measured or last at rest; the node's may be longer
    uint32_t latency_to_inherit; // for a successor: the plugin came to it with no control moved
    wj_lv2_trigger *triggers;
    wj_lv2_words words;

    // Of the half.
    wj_worker worker;
    double *readouts;
    float *controls;        // for one run, with the triggers that fire in it
    wj_transport transport; // of the last period that was run
    wj_held_keys keys;      // as far as the plugin has heard
    wj_midi *missed;        // the programs, controllers and wheels that came while it restarted
    bool *remembers;        // in state memory, so a reset clears it
    uint32_t seen_latency;
    uint64_t seen_frames; // for which it has been that
    float *lines;         // [out_channels][the node's latency + 1]: they make up for a plugin that has less
    uint32_t line_at;
    uint32_t *line_fill; // frames written to each line since the last reset, up to its length
    bool has_run, has_asked_for_successor;
    atomic_bool is_restarting;
} wj_lv2_rack;

// [loader] Opens a unit, and returns once it has loaded the files of `state`. Whatever the result, close it.
wj_status wj_lv2_open_loaded(wj_node *node, wj_lv2_unit *unit, wj_lv2_state *state);
// [loader] Tries whether an effect that was given files makes any sound.
wj_status wj_lv2_warn_if_silent(wj_node *node, wj_lv2_state *state);

// What the plugin reports now.
uint32_t wj_lv2_latency(const wj_lv2_rack *rack);

extern const wj_half wj_lv2_cpu;
