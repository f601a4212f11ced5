// OSCQuery's HTTP requests.
#pragma once

#include "web/web_state.h"

#include <civetweb.h>

// [http] Replies with the entry at `path`, or with one attribute of it. Returns the HTTP status.
int wj_reply_query(wj_web *web, struct mg_connection *connection, const char *path, const char *attribute);
