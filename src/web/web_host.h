// What the HTTP server needs of the program around it.
#pragma once

#include "control/osc.h"
#include "engine/live.h"

// All that it points to must outlast the server.
typedef struct wj_web_host {
    const char *name;
    const char *folder; // of the presets
    wj_osc *osc;
    wj_live *live;
} wj_web_host;
