// The MIDI controls that have been learnt, and their form in the state file. Control thread.
//
//     [{"cc": 7, "channel": 1, "to": "/level/gain_db"},
//      {"note": 36, "channel": 10, "to": "/host/mute", "toggle": true}]
//
// They outlast loads. One that the playing preset cannot take is idle, and is kept for a preset that can.
#pragma once

#include "engine/graph.h"
#include "preset/midi_map.h"

#include <jansson.h>

enum { WJ_MAX_LEARNT = 512 };

typedef struct wj_learnt_control {
    wj_midi_control control;
    char to[WJ_MAX_ADDRESS_LENGTH + 1];
    bool toggles; // a button that springs back, and so turns its switch over at each press
    bool is_idle;
    wj_midi_mapping entry; // unless it is idle
} wj_learnt_control;

// It starts as zeros. No two have the same address, or controls that overlap.
typedef struct wj_learnt {
    wj_learnt_control controls[WJ_MAX_LEARNT];
    size_t count;
    uint64_t changes; // to the list
} wj_learnt;

// Makes the mapping that `control` would get if it were learnt for `to`, which must outlast it.
wj_status wj_learnt_make_entry(const wj_graph *graph, wj_midi_control control, const char *to, bool toggles,
                               wj_midi_mapping *entry, wj_error *error);
// Lays one over a graph. If that fails, it is idle, and the error says why.
wj_status wj_learnt_bind(wj_learnt_control *learnt, const wj_graph *graph, wj_error *error);
// Call it for each new graph, and after a change to the list.
void wj_learnt_bind_all(wj_learnt *learnt, const wj_graph *graph);

// The first that has this address, or that overlaps `control` unless that is NULL. NULL if there is none.
wj_learnt_control *wj_learnt_find(wj_learnt *learnt, const char *to, const wj_midi_control *control);
// The list must have room, and nothing that wj_learnt_find would find.
wj_learnt_control *wj_learnt_add(wj_learnt *learnt, const char *to, wj_midi_control control, bool toggles);
void wj_learnt_remove(wj_learnt *learnt, wj_learnt_control *control);

// NULL if there is no memory.
json_t *wj_learnt_to_json(const wj_learnt *learnt);
wj_status wj_learnt_from_json(wj_learnt *learnt, json_t *list, wj_error *error);
