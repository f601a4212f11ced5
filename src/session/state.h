// The state file, and the values that it keeps. Control thread.
#pragma once

#include "control/osc.h"
#include "session/job.h"
#include "session/session.h"

enum { WJ_MAX_SAVE_REQUESTS = 16 };

typedef struct wj_state {
    const char *path;     // NULL if there is no state file
    const char *first;    // the name of the preset that the run was started with
    char root[PATH_MAX];  // that preset's real folder
    char scene[PATH_MAX]; // the preset to start with, if it is another
    json_t *changes;      // see preset/changes.h
    json_t *given;        // those of them that `--set` made; they never change
    json_t *rates;        // see preset/rates.h
    wj_learnt learnt;
    bool was_restored, was_muted;
    bool had_scene;   // whether or not that can still be played
    double volume_db; // as it was restored

    wj_job saver;
    char *text;         // being saved
    uint64_t saved;     // the number of changes that the file has seen
    int64_t changed_ns; // time of the first unsaved change, or 0
    bool is_failing;
    wj_request requests[WJ_MAX_SAVE_REQUESTS];
    size_t request_count, covered_count; // all that wait, and those that the running save answers
} wj_state;

// What the file is to say.
typedef struct wj_snapshot {
    const wj_preset *preset; // NULL before the first one plays
    bool is_muted;
    double volume_db;
    uint64_t change_count;
} wj_snapshot;

// Reads the state file, if there is one. Whatever the result, the caller closes the state.
wj_status wj_state_open(wj_state *state, const wj_session_options *options, const wj_preset *first,
                        wj_error *error);
// Before the first preset gets its live values. If it stands in for the saved scene, nobody asked for its
// levels.
wj_status wj_state_hold_down(wj_state *state, const wj_preset *preset, wj_error *error);
wj_status wj_state_request_save(wj_state *state, const wj_request *request, wj_error *error);
// Saves in the background: when asked, and soon after a change.
void wj_state_poll(wj_state *state, wj_snapshot now, wj_osc *osc);
// Saves on this thread, if there is anything to save.
wj_status wj_state_save(wj_state *state, wj_snapshot now, wj_error *error);
void wj_state_close(wj_state *state);
