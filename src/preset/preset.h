// A preset, read and checked as far as can be without running a plugin.
#pragma once

#include "base/arena.h"

#include <warpjack/plugin.h>

enum {
    WJ_MAX_NODES = 1024,
    WJ_MAX_NAME_LENGTH = 64,
    WJ_INPUT_NODE = -1, // what `in` stands for in a tap
};

// The plugins that a preset may name. The list ends with NULL.
typedef const wj_plugin *const *wj_catalogue;

// Channels of one node.
typedef struct wj_tap {
    int node;
    uint32_t first; // from 0
    uint32_t count; // 0 for all
    const char *origin;
} wj_tap;

typedef struct wj_wiring {
    wj_tap *taps;
    size_t count;
} wj_wiring;

typedef struct wj_range {
    double min, max;
} wj_range;

// A `--set` for one channel, which has to wait until the node knows its channels.
typedef struct wj_channel_setting {
    struct wj_channel_setting *next;
    size_t row, channel;
    double number;
    const char *origin;
} wj_channel_setting;

typedef struct wj_node_spec {
    const char *name;
    const char *origin; // "file:line:column"
    const wj_plugin *plugin;
    size_t rows;      // of the plugin's table
    wj_value *values; // one for each row
    wj_range *limits; // the same
    bool locked;
    wj_wiring from;
    wj_channel_setting *channel_settings;
} wj_node_spec;

typedef struct wj_names {
    const char **names;
    size_t count;
    const char *origin; // NULL if the preset leaves the list out
} wj_names;

// A file that a run reads or writes.
typedef struct wj_file_use {
    struct wj_file_use *next;
    const char *path;
    bool written;
    const char *origin;
} wj_file_use;

typedef struct wj_preset {
    wj_arena arena; // holds all that the preset points to
    const char *path;
    uint32_t inputs;
    wj_node_spec *nodes; // as written
    size_t node_count;
    size_t *order; // indices into `nodes`, each after those that it takes from
    wj_wiring output;
    wj_names connect_in, connect_out;
    wj_names osc_send;
    wj_file_use *files;
} wj_preset;

// What a preset is made from.
typedef struct wj_preset_source {
    const char *path;
    const char *text; // if not NULL, the preset itself; `path` then only names it
    wj_catalogue catalogue;
    const char *const *settings; // "NODE/KEY=VALUE", applied in order
    size_t setting_count;
} wj_preset_source;

wj_status wj_preset_load(const wj_preset_source *source, wj_preset **preset, wj_error *error);
void wj_preset_free(wj_preset *preset);
void wj_preset_warn_of_unused(const wj_preset *preset);

// Finds a node by the first `length` characters of `name`, or fails with the nearest name.
wj_status wj_preset_find_node(const wj_preset *preset, const char *name, size_t length, size_t *index,
                              wj_error *error);
wj_status wj_catalogue_find(wj_catalogue catalogue, const char *name, const wj_plugin **plugin,
                            wj_error *error);

// Notes a file, and fails if it cannot be used that way or if an output would replace another of the files.
wj_status wj_preset_use_file(wj_preset *preset, const char *path, bool written, const char *origin,
                             wj_error *error);
