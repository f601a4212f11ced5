// How the levels of one graph differ from those of the next. Control thread, once the values are carried
// over.
//
// A node's level glides in 20 ms, whatever else is fading. So an old source that was turned down would be
// heard at the level of its successor, and two gains that trade places would overshoot halfway.
#pragma once

#include "engine/graph.h"

typedef struct wj_level_changes {
    bool has_jump; // some node's level moves by more than a few dB, or its mute switches
    bool clash;    // that happens behind a node that is replaced, or behind a jump the other way
} wj_level_changes;

wj_level_changes wj_compare_levels(const wj_graph *old_graph, const wj_graph *graph);
