// What two graphs have in common, by name. Loader thread.
#pragma once

#include "engine/graph.h"

// The vertex of this name, or NULL. `graph` may be NULL too.
const wj_vertex *wj_graph_find(const wj_graph *graph, const char *name);

// Whether `vertex`, whose feed has been planned, is the node `old` over again: the plugin, the fixed keys,
// the files, the input's shape and the locked nodes before it are all unchanged. A source that has ended
// cannot serve new consumers.
bool wj_is_unchanged(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                     const wj_vertex *vertex, const wj_shape *in_shape);

// Whether `vertex` hears the MIDI that `old` did, and would take it the same way: it has the same plugin and
// fixed keys, or is primed.
bool wj_is_same_instrument(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                           const wj_vertex *vertex);

// Whether their presets give two nodes the same values, or at least no level that falls by much.
bool wj_sounds_alike(const wj_graph *old_graph, const wj_vertex *old, const wj_graph *graph,
                     const wj_vertex *vertex);

// Whether two wirings take the same channels of nodes of the same names.
bool wj_taps_match(const wj_graph *a_graph, const wj_wiring *a, const wj_graph *b_graph, const wj_wiring *b);
// Whether two feeds have matching taps, with the same delays and on the same back ends.
bool wj_feeds_match(const wj_graph *a_graph, const wj_feed *a, const wj_graph *b_graph, const wj_feed *b);

// Whether two `connect` lists name the same ports.
bool wj_names_match(const wj_names *a, const wj_names *b);

// Why the sound cannot cross straight from one graph to the other, or NULL if it can.
const char *wj_find_mismatch(const wj_graph *old_graph, const wj_graph *graph);
