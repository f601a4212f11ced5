// The loader's main job: from a preset's name to a stage that is ready to play.
#pragma once

#include "control/osc.h"
#include "session/session.h"

// A preset as it was when it was read. Without a text, the file is read now.
typedef struct wj_known_text {
    const char *text;
    uint64_t stamp;
} wj_known_text;

typedef struct wj_build {
    // What to build. The control thread leaves all of it alone until the job is done.
    const wj_session_options *options;
    wj_engine *engine;
    const wj_osc *osc;
    const wj_preset *first; // the one that the run was started with
    const json_t *given;    // the changes that `--set` made to that
    char path[PATH_MAX];
    wj_known_text known;
    const char **settings; // each "/NODE/KEY=VALUE"
    size_t setting_count;
    wj_arena arena; // holds those
    bool is_for_cue;
    bool is_rebuild;   // of the playing preset, from the text that it had
    bool is_automatic; // nobody asked for it: it follows JACK or `--watch`
    json_t *changes, *rates;
    wj_format format;
    const wj_graph *previous; // NULL for the first, which also applies the `--set`s
    wj_locks *locks;          // those in force

    // The result.
    wj_stage *stage;
    wj_peer_list subscribers;
    json_t *tried;     // if not NULL, it gets the files that were to be read; see wj_preset_source
    bool breaks_locks; // the build failed because the locks forbid the preset
} wj_build;

// Loads a preset, and checks it against the other files of the run. Those must be writable only at the first
// load.
wj_status wj_build_load_preset(const wj_session_options *options, const wj_preset_source *source,
                               bool is_first, wj_preset **preset, wj_error *error);
// A wj_job_function for a wj_build.
wj_status wj_build_run(void *build, wj_error *error);
// Once the job is done: frees what it was given, but not its result.
void wj_build_clear(wj_build *build);
