// What the page needs beyond OSCQuery: /rig.json has the wiring and the presets, and /status.json the timing
// and the counters.
#pragma once

#include "web/web_state.h"

#include <civetweb.h>

// [http] These two return the HTTP status.
int wj_reply_rig(wj_web *web, struct mg_connection *connection);
int wj_reply_status(wj_web *web, struct mg_connection *connection);
// [control] Renews the figures, if half a second has passed.
void wj_recent_timing_update(wj_recent_timing *recent, const wj_stats *stats);
