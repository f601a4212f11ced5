// A preset, read and checked as far as can be without running a plugin.
#pragma once

#include "base/arena.h"
#include "preset/files.h"

#include <warpjack/plugin.h>

enum {
    WJ_MAX_NODES = 1024,
    WJ_MAX_NAME_LENGTH = 64,
    WJ_INPUT_NODE = -1, // what `in` stands for in a tap
    WJ_HOST_VOLUME_NODE = -1,
};

// The plugins that a preset may name. The list ends with NULL, and the first of a name counts.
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

// Whose MIDI a node, or the port midi_out, gets.
typedef struct wj_midi_wiring {
    int from;           // a node, or WJ_INPUT_NODE for the port midi_in
    uint32_t channel;   // from 1, or 0 for all
    const char *origin; // NULL if the preset says nothing of it
} wj_midi_wiring;

// The volume that a `loudness` follows.
typedef struct wj_followed_volume {
    int node;   // a gain, or WJ_HOST_VOLUME_NODE
    size_t row; // of the follower's readout that holds it; 0 in any other node
} wj_followed_volume;

typedef struct wj_range {
    double min, max;
} wj_range;

#define WJ_ALL_PARTS SIZE_MAX

// One number that `--set` gave. It has to wait until the node knows its channels, and to outlast the kept
// values of the rest of its row.
typedef struct wj_pin {
    struct wj_pin *next;
    size_t row;
    wj_value *value; // the row's, or one within it
    size_t part;     // or WJ_ALL_PARTS
    double number;
    const char *origin;
} wj_pin;

// What becomes of a node's levels as its values are put back after a crash. Any live number or switch may be
// one, unless its unit says otherwise.
typedef enum wj_sparing {
    WJ_SPARE_LEVELS,     // they stay
    WJ_LOWER_ONE_LEVEL,  // the same, unless just one would go down: then that one does
    WJ_SPARE_ONLY_BYPASS // they go back too
} wj_sparing;

struct json_t;

typedef struct wj_node_spec {
    const char *name;
    const char *origin; // "file:line:column"
    const wj_plugin *plugin;
    const wj_param *params; // the plugin's table; a signal node's ends with a row for `bypass`
    size_t rows;
    wj_value *values;  // one for each row
    wj_value *written; // the same, as the preset's text has them; see copies.h
    bool *is_set;      // the same: whole, by `--set`
    bool *is_early;    // the same: it was given a kept live value while it was being built
    wj_range *limits;  // the same
    bool locked;
    bool stays_on_cpu;   // it says `backend: cpu`
    bool protects;       // its plugin is WJ_PROTECTS, and the preset does not say `locked: false`
    bool refuses_bypass; // for that reason, or because of its limits
    bool is_implied;     // added by the host, to turn a signal into frames
    wj_wiring from;
    size_t key_taps;       // the last taps of `from` are its side chain
    uint32_t key_channels; // of those, once the graph is planned
    wj_followed_volume volume;
    wj_midi_wiring midi;
    wj_pin *pins;
    bool has_sample_counts; // in its delay; see sample_counts.h
    uint64_t counts_digest; // of that key as it was written, which is the same at any rate
    struct wj_node_spec *previous_in_chain, *next_in_chain; // see chains.h
    // control: if its values may have crashed it, its entries among the changes as they were put back, and as
    // they stood just before. Only what has changed since, or wj_changes_spare spares, is then recorded.
    struct json_t *put_back, *disowned;
    wj_sparing sparing;
} wj_node_spec;

typedef struct wj_names {
    const char **names;
    size_t count;
    const char *origin;  // NULL if the preset leaves the list out
    const char *written; // of ports: the list as it was written, a name to a line; see ports.h
} wj_names;

typedef struct wj_preset {
    wj_arena arena; // holds all that the preset points to
    const char *path;
    const char *first_path; // of the preset that the run was started with
    const char *text;       // to build it again from, whatever has become of the file
    uint32_t inputs;
    wj_node_spec *nodes; // as written, and then those that are implied
    size_t node_count;
    size_t *order; // indices into `nodes`, each after those that it takes from
    wj_wiring output;
    wj_names connect_in, connect_out;
    bool has_midi;                    // the key, which makes the port midi_in even if no node takes notes
    wj_names midi_connect, midi_send; // patterns of the ports for midi_in, and for midi_out
    wj_midi_wiring midi_out;
    wj_names osc_send;
    bool sends_norm;
    bool answers_adm; // for the node `adm_node`
    size_t adm_node;
    bool allows_any_scene;
    bool has_kept_keys;                 // the source's `changes` gave it a fixed key or a list
    bool has_grown;                     // planning has changed a fixed key; see engine/growth.h
    struct wj_surface_control *surface; // see surface.h
    size_t surface_count;
    struct wj_midi_mapping *midi_map; // see midi_map.h
    size_t midi_map_count;
    struct wj_faust_hold *faust_holds; // see faust.h
    struct json_t *lasting_limits;     // the starting preset's; see lasting_limits.h
    wj_file_use *files;
    wj_file_index file_index;
    bool ignores_unwritable; // while it is set, a file that cannot be written is the writer's trouble

    // Until it has been planned. Any may be NULL.
    const struct json_t *kept_values; // see changes.h
    const struct json_t *first_rates; // see rates.h
    struct json_t *tried;             // the source's
} wj_preset;

// What a preset is made from.
typedef struct wj_preset_source {
    const char *path;
    const char *text; // if not NULL, the preset itself; `path` then only names it
    wj_catalogue catalogue;
    const struct json_t *changes; // see changes.h; its fixed keys are applied. May be NULL.
    const char *const *settings;  // "NODE/KEY=VALUE", applied in order
    size_t setting_count;
    uint64_t text_stamp;      // of the file at `path` when `text` was read from it; else 0
    bool is_playing;          // it is being built again, and must not fail for a disk that has gone read-only
    struct json_t *tried;     // if not NULL, it gets the stamp of each file that is to be read, by its path
    bool skips_lost_files;    // a change that names a file that has gone is passed over, with a warning
    bool skips_missing_nodes; // the settings were meant for another preset
    struct json_t *lasting_limits; // for a scene, those of the starting preset; else NULL
} wj_preset_source;

wj_status wj_preset_load(const wj_preset_source *source, wj_preset **preset, wj_error *error);
void wj_preset_free(wj_preset *preset);
// Frames count as used if the page can show them.
void wj_preset_warn_of_unused(const wj_preset *preset, bool shows_frames);
// Copies a list into an empty one. Returns false if there is no memory.
bool wj_names_copy(wj_arena *arena, wj_names *list, const wj_names *before);
// Copies each list of ports that the preset leaves out from the one before it.
wj_status wj_preset_inherit_connections(wj_preset *preset, const wj_preset *before, wj_error *error);
// Marks the nodes behind a tap in `on_path`, and returns whether the input is among them.
bool wj_preset_mark_path(const wj_preset *preset, const wj_tap *tap, bool *on_path);

// Finds a node by the first `length` characters of `name`, or fails with the nearest name.
wj_status wj_preset_find_node(const wj_preset *preset, const char *name, size_t length, size_t *index,
                              wj_error *error);
wj_status wj_catalogue_find(wj_catalogue catalogue, const char *name, const wj_plugin **plugin,
                            wj_error *error);

// Notes a file, and fails if it cannot be used that way or if an output would replace another of the files.
wj_status wj_preset_use_file(wj_preset *preset, const char *path, bool written, const char *origin,
                             wj_error *error);
// Fails unless `path`, which is named inside the file `outer` or one that it leads to, lies in the folder of
// that or of the first preset. So a file that the network may name leads to none that it may not.
wj_status wj_preset_admit_inner_file(wj_preset *preset, const char *outer, const char *path, wj_error *error);
// Has the arrays that this thread opens admit and note the files that they lead to, until it is called with
// NULL.
void wj_preset_gate_links(wj_preset *preset);
// Notes a file that was read earlier, and may have changed or gone since.
wj_status wj_preset_recall_file(wj_preset *preset, const char *path, uint64_t stamp, const char *origin,
                                wj_error *error);
// Frees what the list of files holds outside the arena.
void wj_preset_forget_files(wj_preset *preset);
// The stamp that was noted for a file that is read.
uint64_t wj_preset_file_stamp(const wj_preset *preset, const char *path);
