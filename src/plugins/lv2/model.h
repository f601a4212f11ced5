// An installed LV2 plugin, described as one of ours. Loader thread.
#pragma once

#include "base/arena.h"
#include "plugins/lv2/world.h"

#include <warpjack/plugin.h>

enum { WJ_LV2_URI, WJ_LV2_PRESET, WJ_LV2_CONTROLS, WJ_LV2_FILES, WJ_LV2_STATE, WJ_LV2_ROWS };

typedef enum wj_lv2_port_kind {
    WJ_LV2_UNUSED, // optional, and of a type that we do not know
    WJ_LV2_AUDIO,
    WJ_LV2_CONTROL,
    WJ_LV2_FREEWHEEL, // a control that the host sets
    WJ_LV2_CV,
    WJ_LV2_ATOM,
} wj_lv2_port_kind;

typedef struct wj_lv2_port {
    wj_lv2_port_kind kind;
    bool is_input, is_side_chain;
    bool is_trigger, is_load_status; // of a control
    bool takes_position;             // of an atom input
    bool follows_rate;               // `min` and `max` are shares of the sample rate
    float min, max, initial;
    uint32_t field; // of a control, in `controls`
    uint32_t bytes; // of an atom port's buffer
} wj_lv2_port;

typedef struct wj_lv2_model {
    struct wj_lv2_model *next;
    wj_arena arena;
    const LilvPlugin *lilv;
    wj_plugin plugin; // named by the URI
    wj_param params[WJ_LV2_ROWS + 1];
    wj_lv2_port *ports;
    uint32_t port_count;
    uint32_t inputs, side_chains, outputs; // audio ports; the side chains are among the inputs
    // Each of these may be NULL. `patch_in` takes the paths of files.
    const wj_lv2_port *latency, *midi_in, *midi_out, *patch_in;
    uint32_t trigger_count;
    LV2_URID *files; // the parameter of each field of `files`
    uint32_t file_count;
} wj_lv2_model;

// Finds or makes a model, whose descriptor is that of `lv2` with the plugin's own ports and keys.
wj_status wj_lv2_find_model(const char *uri, const wj_lv2_model **model, wj_error *error);

// Reads the ports, and makes the table of `controls` from them.
wj_status wj_lv2_read_ports(wj_lv2_model *model, wj_error *error);
// Makes the table of `files`, once the ports are read.
wj_status wj_lv2_read_file_parameters(wj_lv2_model *model, wj_error *error);
// A copy of a label, spelt as a preset's words are read; or NULL if there is no memory.
const char *wj_lv2_keep_label(wj_lv2_model *model, const LilvNode *label);

// The names of a plugin's presets, ending with NULL; or NULL if there is no memory.
const char *const *wj_lv2_list_presets(wj_lv2_model *model);
// Loads a preset by its name or its URI. The caller frees the state.
wj_status wj_lv2_load_preset(const wj_lv2_model *model, const char *name, LilvState **state, wj_error *error);

// The shortest decimal that gives this float, which is what the plugin's author wrote.
double wj_lv2_as_written(float number);
