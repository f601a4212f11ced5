// What the locked nodes of a run's starting preset hold fixed: their values, files and channels, and the port
// that each of their channels reaches. Every other graph of the run is held to that.
#pragma once

#include "engine/graph.h"

typedef struct wj_locks wj_locks;

// Whether the preset has anything to hold.
bool wj_has_locks(const wj_preset *preset);
// [loader] Records the locks of a planned graph. They outlive it.
wj_status wj_locks_create(const wj_graph *graph, wj_locks **locks, wj_error *error);
// [loader] These fail, naming what differs, unless a planned graph keeps them. NULL holds nothing. The first
// looks at the nodes, their channels and where those lead, and the second at their values and files.
wj_status wj_locks_check_routes(const wj_locks *locks, const wj_graph *graph, wj_error *error);
wj_status wj_locks_check_values(const wj_locks *locks, const wj_graph *graph, wj_error *error);
// The outputs of the preset that the locks came from.
uint32_t wj_locks_count_outputs(const wj_locks *locks);
// [loader] Stages share them, and the last release frees them. Both accept NULL.
wj_locks *wj_locks_share(wj_locks *locks);
void wj_locks_release(wj_locks *locks);

// Warns of each unlocked node whose values decide which port a locked node's output reaches, and logs each
// locked node whose impulse response states no rate.
wj_status wj_warn_of_gaps_in_locks(const wj_graph *graph, wj_error *error);
