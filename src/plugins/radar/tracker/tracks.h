// The life of tracks: which detection belongs to which, and when they start, get their ids and end.
#pragma once

#include "plugins/radar/tracker/assign.h"
#include "plugins/radar/tracker/filter.h"

enum { WJ_MAX_TRACKS = 1024, WJ_MAX_TRACKED_DETECTIONS = 4096 };

typedef struct wj_track {
    wj_filter filter;
    double squared_gate;   // in this frame
    uint32_t id;           // 0 until it is confirmed
    uint32_t hits, misses; // frames, until it has the hits that it needs
    double doubled_s;      // for how long it has been within `size_m` of an older track, and kept its pace
} wj_track;

typedef struct wj_tracks {
    uint32_t needed_hits, allowed_misses;
    wj_track *all; // the confirmed ones first, by their ids; then the others, oldest first
    size_t count, confirmed;
    uint32_t last_id;
    bool uses[3]; // the axes on which a detection has been off 0
    wj_assignment assignment;
    size_t *chosen;
} wj_tracks;

// [create]
wj_status wj_tracks_create(wj_node *node, wj_tracks *self);

// Takes a frame's detections, strongest first, `seconds` after the last. It overwrites them. Returns how many
// would have started a track, but found no room.
size_t wj_tracks_step(wj_tracks *self, const wj_tracking *keys, double seconds, wj_detection *detections,
                      size_t count);
