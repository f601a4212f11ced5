// The requests that wait for the loader, and the files that they name. Control thread.
#pragma once

#include "control/osc.h"

enum { WJ_MAX_REQUESTS = 64 };

typedef struct wj_requests {
    wj_request waiting[WJ_MAX_REQUESTS + 1]; // the extra place is for the rest of the active one's bundle
    size_t count;
} wj_requests;

wj_status wj_requests_add(wj_requests *requests, wj_osc *osc, const wj_request *request, wj_error *error);
// Answers the first, and takes it out.
void wj_requests_answer(wj_requests *requests, wj_osc *osc, const wj_error *result);

// These look only under `root`. The first finds the preset that a load names.
wj_status wj_find_scene(const char *root, const char *name, char path[PATH_MAX], wj_error *error);
// The second writes a change to `preset` as "/NODE/KEY=VALUE", in `arena`.
wj_status wj_write_setting(const char *root, const wj_preset *preset, const wj_change *change,
                           wj_arena *arena, const char **setting, wj_error *error);
// Fails if a request names a file that is not there.
wj_status wj_check_request(const char *root, const wj_preset *preset, const wj_request *request,
                           wj_error *error);
