// An installed LV2 plugin, described as one of ours. Loader thread.
#pragma once

#include "base/arena.h"
#include "plugins/lv2/world.h"

#include <warpjack/plugin.h>

enum { WJ_LV2_URI, WJ_LV2_PRESET, WJ_LV2_CONTROLS, WJ_LV2_ROWS };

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
    bool follows_rate; // `min` and `max` are shares of the sample rate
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
    const wj_lv2_port *latency;            // or NULL
} wj_lv2_model;

// Finds or makes a model, whose descriptor is that of `lv2` with the plugin's own ports and keys.
wj_status wj_lv2_find_model(const char *uri, const wj_lv2_model **model, wj_error *error);

// Reads the ports, and makes the table of `controls` from them.
wj_status wj_lv2_read_ports(wj_lv2_model *model, wj_error *error);

// The names of a plugin's presets, ending with NULL; or NULL if there is no memory.
const char *const *wj_lv2_list_presets(wj_lv2_model *model);
// Loads a preset by its name or its URI. The caller frees the state.
wj_status wj_lv2_load_preset(const wj_lv2_model *model, const char *name, LilvState **state, wj_error *error);
// Declares the files that a state names. A plugin whose file has gone would just be silent.
wj_status wj_lv2_declare_files(wj_node *node, const LilvState *state);
// Gives the controls that have no value of their own those of the preset.
wj_status wj_lv2_set_defaults(const wj_value *keys, wj_value *values, wj_error *error);

// The shortest decimal that gives this float, which is what the plugin's author wrote.
double wj_lv2_as_written(float number);
