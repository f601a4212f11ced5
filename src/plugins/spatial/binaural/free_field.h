// A free-field set, whose responses are blended between its directions.
#pragma once

#include "formats/sofa.h"
#include "plugins/spatial/binaural/mesh.h"
#include "plugins/spatial/keys.h"

// The directions that were measured at one distance.
typedef struct wj_shell {
    double radius_m;
    wj_mesh *mesh;
} wj_shell;

typedef struct wj_free_field {
    wj_shell *shells; // from the inside out
    size_t count;
} wj_free_field;

// [configure] Makes the `blend` of the node's bank from its responses.
wj_status wj_free_field_align(wj_node *node);
// [configure]
wj_status wj_free_field_make(wj_node *node, const wj_sofa_set *sets, size_t count, wj_free_field *field);
// For a source in the head's axes.
wj_bank_setting wj_free_field_choose(const wj_free_field *field, wj_source source);
