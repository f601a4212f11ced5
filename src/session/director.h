// Decides what is built and when it plays: takes requests in turn, and follows JACK's format. Control thread.
#pragma once

#include "session/build.h"
#include "session/requests.h"
#include "session/server.h"
#include "session/state.h"
#include "session/swap.h"

// Why the loader is building.
typedef enum wj_purpose {
    WJ_FOR_NOTHING,
    WJ_FOR_REQUEST,
    WJ_FOR_FORMAT,
    WJ_FOR_NODE,
    WJ_FOR_SCENE
} wj_purpose;

// A stage that has been built and not yet offered.
typedef struct wj_candidate {
    wj_stage *stage;
    wj_peer_list subscribers;
} wj_candidate;

// The prepared preset, which is built again whenever the graph before it changes.
typedef struct wj_scene {
    wj_arena arena;
    const char *path; // NULL if there is none
    wj_known_text known;
} wj_scene;

typedef struct wj_director {
    const wj_session_options *options;
    wj_live *live;
    wj_osc *osc;
    wj_server *server;
    wj_state *state;
    const wj_preset *first; // the preset that the run was started with
    wj_swap swap;
    uint64_t loads, completed_load; // stages offered, and the last of them that has begun to play

    uint64_t changes; // loads that were asked for, and first rates that were recorded

    wj_requests requests; // the first is the active one while `is_serving`
    bool is_serving;

    wj_job loader;
    wj_purpose purpose;
    wj_build build;
    wj_candidate next;     // to be offered as soon as can be
    wj_candidate prepared; // to be offered on cue
    wj_scene scene;
    json_t *missed_files; // for `--watch`: those that the last reload tried, if it failed
    bool cleanup_failed;  // the swap's job failed, which means a fault of the device
    wj_format failed_format;
    int64_t failed_ns;
} wj_director;

// Collects the loader's result, and starts or offers what comes next. It fails only if the first graph cannot
// play, or the device does.
wj_status wj_director_poll(wj_director *director, bool accepts_requests, wj_error *error);
// Fails if `request` is certain to fail when it follows the active one, with `preset` playing.
wj_status wj_director_check(wj_director *director, const wj_preset *preset, const wj_request *request,
                            wj_error *error);
// Whether it should be called again soon.
bool wj_director_is_busy(const wj_director *director);

// The graph whose values count: the one that plays, or is about to. NULL before the first.
static inline wj_graph *wj_director_graph(const wj_director *director)
{
    return director->swap.current ? director->swap.current->graph : NULL;
}

// Once the process thread is parked: finishes the files. If a thread does not return, it sets the engine's
// `has_stuck_thread`, and nothing may be freed.
wj_status wj_director_finish(wj_director *director, wj_error *error);
void wj_director_free(wj_director *director);
