// The HTTP server: OSCQuery, its WebSocket, and the page. These functions are for the control thread, and do
// nothing if `web` is NULL.
#pragma once

#include "web/web_host.h"

typedef struct wj_web wj_web;

// `endpoint` is "[HOST:]PORT". Call it before any frame lane starts. Whatever the result, the caller frees
// `*opened`.
wj_status wj_web_open(const char *endpoint, wj_web_host host, wj_web **opened, wj_error *error);
// Where it listens, or NULL if `web` is NULL.
const wj_peer *wj_web_address(const wj_web *web);
// A descriptor that is readable when wj_web_poll has work, or -1 if `web` is NULL.
int wj_web_fd(const wj_web *web);
void wj_web_poll(wj_web *web);
// Stops answering. It does not wait.
void wj_web_close(wj_web *web);
// Call it once no frame lane runs, since a lane writes to the server's viewer.
void wj_web_free(wj_web *web);
