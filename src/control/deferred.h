// Deferred bundles. A bundle is all or nothing, so if one of its messages needs a new graph, the others wait
// until that graph is built. Control thread.
//
// The bundle is split at its first scene command: a load, reload, prepare or go. The changes to fixed keys
// before that point are built together, as one request. If there are none, the request is the scene command.
// The other messages are handled as a new bundle once the request succeeds. If the request replaces the
// scene, the messages before the split go to the old scene.
//
// A graph that has played cannot be taken back, so that new bundle may ask for no other. It may only start
// the scene that the first prepared, or prepare the next as a request of its own.
#pragma once

#include "control/request.h"

#include <jansson.h>

// A new value for the fixed key at `key`, sent to `address`.
typedef struct wj_change {
    const char *address, *key, *text;
    bool text_is_file;
} wj_change;

// Messages, encoded as an OSC bundle. The part is empty while `size` is 0.
typedef struct wj_deferred_part {
    char *bytes;
    size_t size;
} wj_deferred_part;

typedef struct wj_deferred_bundle {
    struct wj_deferred_bundle *next;
    wj_arena arena;
    wj_peer sender;
    int64_t due_ns;      // its time tag, or WJ_AT_ONCE
    bool is_for_prepare; // it waits for its /host/prepare
    bool has_cue;        // its /host/go is pending, so the sender's later packets wait for the new scene
    wj_change *changes;
    size_t change_count;
    wj_deferred_part for_old_scene, rest;
    // The values that were set while the bundle waited, by address and in order. They are newer than the
    // bundle's own, and so override them.
    json_t *later_values;
} wj_deferred_bundle;

// Adds a bundle to a list, with room for this many changes. It copies the later values of `parent`, the
// bundle that it was a part of, unless that is NULL. Returns NULL if there is no memory.
wj_deferred_bundle *wj_deferred_new(wj_deferred_bundle **list, const wj_peer *sender, size_t changes,
                                    const wj_deferred_bundle *parent);
// Removes a bundle from the list, and frees it. `bundle` may be NULL.
void wj_deferred_free(wj_deferred_bundle **list, wj_deferred_bundle *bundle);

wj_status wj_deferred_add_change(wj_deferred_bundle *bundle, const wj_request *request, wj_error *error);
// With `keeps_time`, the message keeps its time tag.
wj_status wj_deferred_add_message(wj_deferred_part *part, const wj_message *message, bool keeps_time,
                                  wj_error *error);

// Whether a /host/go is pending from this sender, or from any sender if that is NULL.
bool wj_deferred_has_cue(const wj_deferred_bundle *list, const wj_peer *sender);
// Adds a value that has just been set to the `later_values` of each bundle in the list.
wj_status wj_deferred_record_value(wj_deferred_bundle *list, const char *address, const double *numbers,
                                   size_t count, wj_error *error);
// The same for a ramp's step, which is newer than a bundle only if the ramp's start was recorded there.
wj_status wj_deferred_update_value(wj_deferred_bundle *list, const char *address, const double *numbers,
                                   size_t count, wj_error *error);
// Whether this address was set while the bundle waited. `bundle` may be NULL.
bool wj_deferred_has_later_value(const wj_deferred_bundle *bundle, const char *address);
// The numbers of one of the `later_values`. They are valid until the next call.
const double *wj_deferred_numbers(const json_t *list);
