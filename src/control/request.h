// A request is a command that takes a while, such as a load. It is answered when it is done.
#pragma once

#include "control/packet.h"

#include <limits.h>

typedef enum wj_request_kind {
    WJ_REQUEST_LOAD,    // `text` names a preset
    WJ_REQUEST_PREPARE, // `text` names a preset
    WJ_REQUEST_GO,      // `fade_ms` is 0 for the usual fade
    WJ_REQUEST_RELOAD,
    WJ_REQUEST_CHANGE, // `text` is a new value for the fixed key at `key`
    WJ_REQUEST_SAVE,
} wj_request_kind;

typedef struct wj_request {
    wj_request_kind kind;
    char address[WJ_MAX_ADDRESS_LENGTH + 1]; // the OSC address, or else a name for the cause
    wj_peer sender;                          // its length is 0 if there is none
    char key[WJ_MAX_ADDRESS_LENGTH + 1];
    char text[PATH_MAX];
    bool text_is_file;
    double fade_ms;
    int64_t due_ns;                    // the new graph is not heard before this
    struct wj_deferred_bundle *bundle; // the messages that wait for it, or NULL; the answer frees them
    bool is_automatic;                 // a reload that `--watch` asked for
    bool is_from_midi;                 // so it may be one of a flood
    bool continues_bundle;             // it came in one bundle with the current request, and so runs next
    bool may_quote_file;               // it failed while reading files, so the reason may quote one
} wj_request;

static inline bool wj_request_replaces_scene(const wj_request *request)
{
    return request->kind == WJ_REQUEST_LOAD || request->kind == WJ_REQUEST_GO ||
           request->kind == WJ_REQUEST_RELOAD;
}
