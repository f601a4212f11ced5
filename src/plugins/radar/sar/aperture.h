// The pulses of one image: their sum, and the history from which it is drawn again. Both halves of `sar` are
// built with this, and supply only the arithmetic.
#pragma once

#include "plugins/radar/sar/coverage.h"
#include "plugins/radar/sar/setup.h"
#include "plugins/radar/sar/survey.h"

typedef struct wj_aperture wj_aperture;
typedef struct wj_autofocus wj_autofocus;

// Up to a group of profiles that lie back to back, and where they go. All is local memory.
typedef struct wj_sar_run {
    const wj_complex *profiles;
    size_t count;
    wj_sar_bin *bins;   // or NULL
    wj_complex *copies; // or NULL
} wj_sar_run;

typedef struct wj_sar_arithmetic {
    // Turns profiles into bins, and copies them.
    wj_status (*prepare)(wj_node *node, wj_sar_run run, uint32_t length);
    // Adds the group's pulses to `sum`, or replaces it if they are an image's first.
    wj_status (*project)(wj_node *node, const wj_aperture *aperture, bool is_first);
    // Sets `image` to `sum` times `factor`.
    wj_status (*scale)(wj_node *node, const wj_aperture *aperture, float factor);
    // For autofocus: wj_sar_survey_patch for every patch, and wj_sar_take_sample for every sample.
    wj_status (*survey)(wj_node *node, const wj_sar_survey *survey);
    wj_status (*sample)(wj_node *node, const wj_sar_sampling *sampling);
} wj_sar_arithmetic;

// Pulses wait for a full group, so the result does not depend on how batches fell.
struct wj_aperture {
    const wj_sar_arithmetic *arithmetic;
    wj_sar_plane wanted; // as last asked for
    wj_sar_plane next;   // of the next image
    wj_sar_grid grid;
    wj_sar_run run; // not prepared yet
    wj_sar_pulse group[WJ_SAR_GROUP];
    uint32_t grouped;
    wj_sar_bin *bins;        // local: [WJ_SAR_GROUP][grid.bins]
    wj_complex *sum, *image; // local

    wj_sar_echo *echoes;  // a ring of `history`
    wj_complex *profiles; // local: the same
    uint64_t taken;       // since the image began
    uint64_t drawn;       // in `sum` and the group
    bool has_changed;     // since it was last emitted
    bool has_warned;
    wj_coverage coverage; // by the pulses that are drawn
    wj_stamp stamp;       // of the next image

    wj_autofocus *autofocus; // or NULL
};

wj_status wj_aperture_create(wj_node *node, wj_aperture *self, const wj_sar_arithmetic *arithmetic);
// These two may go on using `profile` until `wj_aperture_settle`.
wj_status wj_aperture_add(wj_node *node, wj_aperture *self, const wj_complex *profile, wj_sar_echo echo);
wj_status wj_aperture_copy(wj_node *node, wj_aperture *self, const wj_complex *profile, wj_complex *copy);
wj_status wj_aperture_settle(wj_node *node, wj_aperture *self);
// Draws `sum` afresh from the history.
wj_status wj_aperture_redraw(wj_node *node, wj_aperture *self);
// Emits the image, unless it has not changed.
wj_status wj_aperture_emit(wj_node *node, wj_aperture *self);
// Emits the image on another plane, unless it is there already. One that would lose pulses stays where it is.
wj_status wj_aperture_move(wj_node *node, wj_aperture *self, wj_sar_plane plane);
wj_status wj_aperture_clear(wj_node *node, wj_aperture *self);
