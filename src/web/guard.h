// Decides which requests are served. Any site that a user visits can make the browser send us requests:
// from its own origin, which the Origin header shows, or under a name of its own that it has pointed at us
// (DNS rebinding), which the Host header shows.
#pragma once

#include "web/web_state.h"

#include <civetweb.h>

// Stores the names that the Host header may have. Call it before the HTTP threads start.
void wj_guard_init(wj_web *web, const char *endpoint);
// [http] Returns 0 if the request may go on. Otherwise it replies, and returns the HTTP status.
int wj_guard_check(const wj_web *web, struct mg_connection *connection);
