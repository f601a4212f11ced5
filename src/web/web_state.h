// The state of the HTTP server. Its threads, marked [http], reach the graph only through the desk.
#pragma once

#include "engine/viewer.h"
#include "web/desk.h"
#include "web/links.h"
#include "web/web_host.h"

// The callback's time over the last half second.
typedef struct wj_recent {
    int64_t since_ns;
    uint64_t buckets[WJ_STATS_BUCKETS]; // as they were then
    wj_durations durations;
} wj_recent;

typedef struct wj_web {
    wj_web_host host;
    char names[3][256]; // that this machine goes by
    struct mg_context *context;
    int port;
    wj_desk desk;
    wj_viewer *viewer;
    wj_links links;

    // The control thread's own.
    uint64_t loads; // that clients have been told of
    wj_recent recent;
} wj_web;
