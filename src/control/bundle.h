// A bundle that needs a new graph is all or nothing too, so the rest of it waits until that has been built.
// Control thread.
//
// It is cut at its first scene command: a load, reload, prepare or go. The fixed keys before that are built
// together, as one request. If there are none, the request is that command. The other messages are handled as
// a new bundle once the request succeeds. If it replaces the scene, those before the cut go to the old one.
#pragma once

#include "control/request.h"

#include <jansson.h>

// A new value for the fixed key at `key`, sent to `address`.
typedef struct wj_change {
    const char *address, *key, *text;
    bool text_is_file;
} wj_change;

// Messages, framed as a bundle. It is empty while `size` is 0.
typedef struct wj_bundle_part {
    char *bytes;
    size_t size;
} wj_bundle_part;

typedef struct wj_bundle {
    struct wj_bundle *next;
    wj_arena arena;
    wj_peer sender;
    bool has_cue; // that is still to come. What the sender sends meanwhile is for its scene, and waits.
    wj_change *changes;
    size_t change_count;
    wj_bundle_part for_old_scene, rest;
    // The values that were set while it waited, by address and in order. They win over its own.
    json_t *later_values;
} wj_bundle;

// Adds a bundle with room for so many changes to a list. It takes over the later values of `parent`, the
// bundle that it was a part of, unless that is NULL. Gives NULL if there is no memory.
wj_bundle *wj_bundle_new(wj_bundle **list, const wj_peer *sender, size_t changes, const wj_bundle *parent);
// Takes it out of the list. NULL is harmless.
void wj_bundle_free(wj_bundle **list, wj_bundle *bundle);

wj_status wj_bundle_add_change(wj_bundle *bundle, const wj_request *request, wj_error *error);
// With `keeps_time`, the message keeps its time tag.
wj_status wj_bundle_add_message(wj_bundle_part *part, const wj_message *message, bool keeps_time,
                                wj_error *error);

// Whether a cue is waiting, from this sender or, for NULL, from any.
bool wj_bundles_have_cue(const wj_bundle *list, const wj_peer *sender);
// Tells each bundle of a list that a value has been set since it came.
wj_status wj_bundles_note_value(wj_bundle *list, const char *address, const double *numbers, size_t count,
                                wj_error *error);
// The numbers of one of the `later_values`. They are valid until the next call.
const double *wj_later_value_numbers(const json_t *list);
