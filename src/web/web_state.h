// The state of the HTTP server. Its threads, marked [http], reach the graph only through the work queue.
#pragma once

#include "engine/viewer.h"
#include "response/model.h"
#include "web/web_host.h"
#include "web/websockets.h"
#include "web/work_queue.h"

// How long the process callback took over the last half second.
typedef struct wj_recent_timing {
    int64_t since_ns;
    uint64_t buckets[WJ_STATS_BUCKETS]; // the totals at `since_ns`
    wj_durations durations;
} wj_recent_timing;

typedef struct wj_web {
    wj_web_host host;
    char names[3][256]; // that the Host header may have
    struct mg_context *context;
    wj_peer local;
    wj_work_queue queue;
    wj_viewer *viewer;
    wj_websockets websockets;
    pthread_mutex_t models_lock; // which the control thread never takes
    wj_model_cache models;

    // The control thread's own.
    uint64_t loads; // the OSC server's `loads` when clients were last told of a new graph
    wj_recent_timing recent;
} wj_web;
