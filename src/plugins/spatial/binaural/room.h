// A room set. Its responses are too long to blend, so a source takes the nearest place that was measured, and
// there the view that is nearest to the head's.
#pragma once

#include "formats/sofa.h"
#include "plugins/spatial/bank/voices.h"
#include "plugins/spatial/keys.h"

typedef struct wj_room {
    struct wj_room_place *places;
    struct wj_room_view *views; // one for each set
    uint32_t place_count;
    bool has_one_view; // at each place: the head can only be followed by moving the sources the other way
    double least_radius_m;
} wj_room;

// [configure]
wj_status wj_room_make(wj_node *node, const wj_sofa *sofa, wj_room *room);
// For a source in the room's axes.
wj_bank_setting wj_room_choose(const wj_room *room, wj_source source, const wj_head *head);
