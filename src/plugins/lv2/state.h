// A plugin's state: one of its LV2 presets, or what another host has saved. Loader thread.
#pragma once

#include "plugins/lv2/model.h"

#include <limits.h>

typedef struct wj_lv2_state {
    LilvState *lilv;       // NULL if the node has none
    const wj_value *key;   // `preset` or `state`
    const wj_value *files; // the fields of `files`, which take the place of the state's own; or NULL
    char index[PATH_MAX];  // of a saved one: the file that `state` leads to, such as a bundle's manifest
    char path[PATH_MAX];   // and the file that holds it, which may be the same
    bool names_files;      // known once they are declared
    bool is_incomplete;    // by the plugin's word, once it is restored
} wj_lv2_state;

// Reads the state that a node's keys name, if any. It runs no code of the plugin. The caller frees `lilv`.
wj_status wj_lv2_state_read(wj_lv2_state *state, const wj_lv2_model *model, const wj_value *keys,
                            wj_error *error);
// Declares the files that it was read from and those that it names. A plugin whose file has gone would just
// be silent.
wj_status wj_lv2_state_declare(wj_lv2_state *state, const wj_lv2_model *model, wj_node *node);
// Gives a plugin the properties. The values of its ports come from `controls`.
wj_status wj_lv2_state_restore(wj_lv2_state *state, const wj_lv2_model *model, wj_node *node,
                               LilvInstance *instance, const LV2_Feature *const *features);
// Gives a plugin its `files` as properties of the state, or of its default one. Says whether it took `file`.
wj_status wj_lv2_state_offer_files(const wj_lv2_state *state, const wj_lv2_model *model, wj_node *node,
                                   LilvInstance *instance, const LV2_Feature *const *features, uint32_t file,
                                   bool *is_taken);
// Gives the controls that have no value of their own those of the state.
wj_status wj_lv2_set_defaults(const wj_value *keys, wj_value *values, wj_error *error);

// Reads a bundle's folder or a Turtle file into `lilv`, `index` and `path`.
wj_status wj_lv2_read_saved(wj_lv2_state *state, const wj_lv2_model *model, const char *name,
                            wj_error *error);
// Plugins take only absolute paths. Links are kept, since a file's name may tell its format.
wj_status wj_lv2_absolute_path(const char *path, char absolute[PATH_MAX], wj_error *error);
