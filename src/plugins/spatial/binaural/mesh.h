// Cuts the sphere into triangles between measured directions, and finds the one that holds a direction.
//
// It is Delaunay's triangulation, with links between neighbours, so that tens of thousands of directions take
// a moment to build, and each search a few steps. Where a set has a wide gap, as most have below, a made-up
// corner closes it. Directions in the gap then get the responses of its rim.
#pragma once

#include "dsp/space.h"
#include "plugins/spatial/bank/voices.h"

typedef struct wj_mesh_corner {
    wj_place direction; // of length 1
    uint32_t set;
    bool is_made_up;
} wj_mesh_corner;

typedef struct wj_mesh wj_mesh;

// [configure] Of corners in the same direction, one is used. NULL on failure, which is then in the node's
// error.
wj_mesh *wj_mesh_build(wj_node *node, const wj_mesh_corner *corners, uint32_t count);
// The weights sum to 1, and at a measured direction its set has all.
wj_set_choice wj_mesh_choose(const wj_mesh *mesh, wj_place direction);
