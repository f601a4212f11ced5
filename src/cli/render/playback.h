// Plays the OSC messages of `render --events`, and the mapped controls of `--midi`, into a graph, as a live
// run would take them.
#pragma once

#include "control/osc.h"
#include "engine/frame_lane.h"
#include "engine/master.h"
#include "formats/midi_file.h"
#include "formats/table/events.h"

// Zeroed, with its `events` loaded from `path` or with a `midi` file or both, it is ready to open. It must
// not be moved afterwards.
typedef struct wj_playback {
    const char *path;
    wj_events events;
    size_t played; // events
    const char *midi_path;
    wj_midi_file midi;  // not owned
    size_t midi_played; // entries
    wj_midi_mapper mapper;

    wj_graph *graph;
    wj_osc osc;
    bool reaches_frames; // some event is for a node of the frame lane

    wj_timed_number mute, volume_db;
    wj_slope fade;
    wj_master_volume volume;
    float *samples;   // one period of the outputs, after those
    float **channels; // the same

    // While the events are checked.
    bool checks_start;               // the one in hand is for time 0, and is no ramp
    const char *obstacle;            // why a render cannot play that one, or NULL
    struct wj_unset_key *unset_keys; // the optional keys that the events so far would set
} wj_playback;

// Checks every event against the graph. Whatever the result, close it.
wj_status wj_playback_open(wj_playback *self, wj_graph *graph, wj_error *error);
// Harmless if it was never opened.
void wj_playback_close(wj_playback *self);

// Before the period that begins at this frame: plays the events that are due, and moves the ramps.
wj_status wj_playback_advance(wj_playback *self, uint64_t frame, wj_frame_lane *lane, wj_error *error);
// After that period: gives the graph's output, with the host's volume and mute.
const float *wj_playback_output(wj_playback *self, uint64_t frame);
// After the last period.
void wj_playback_warn_of_rest(const wj_playback *self);
