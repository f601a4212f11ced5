// What `configure` of `binaural` finds, for both halves.
#pragma once

#include "plugins/spatial/bank/setup.h"
#include "plugins/spatial/binaural/scene.h"

// The node's `setup` begins with this.
typedef struct wj_binaural {
    wj_bank bank;
    bool is_scene; // its channels are turned, and then go through a set each
} wj_binaural;
