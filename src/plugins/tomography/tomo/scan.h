// Which view goes into which volume, which are kept, and when a volume is emitted. Both halves of `tomo` are
// built with this, and supply only the arithmetic.
#pragma once

#include "plugins/tomography/row_filter.h"
#include "plugins/tomography/tomo/geometry.h"
#include "plugins/tomography/tomo/overhang.h"

#ifdef __cplusplus
extern "C" {
#endif

// The node's `setup`.
typedef struct wj_tomo_setup {
    wj_tomo_geometry geometry; // without what follows from `center`, which is live
    wj_tomo_view *views;
    size_t view_count;
    size_t views_per_kept; // more than 1 if the history cannot hold the whole scan
    wj_tomo_blend *blends; // of a flat beam: one for each slice, and empty ones to fill the last line
    uint64_t emit_every;
    bool filters, repeats;
    bool redraws;        // it has every view to do that from, or the preset has settled for fewer
    bool may_be_offset;  // it is a whole turn, and is filtered here
    bool spans_detector; // and no more, since the centre was not known when the volume was sized
    bool checks_edges, accepts_missing_views;
    double first_center;
    uint32_t slab_slices;                                            // 0 unless the volume is made in slabs
    double waiting_bytes;                                            // for the views that wait for those
    size_t reset_row, taken_row, volumes_row, filled_row, found_row; // of the table
} wj_tomo_setup;

// The node's `coefficients`.
typedef struct wj_tomo_tuning {
    double center;
    wj_ramp_window window;
    bool finds_center;
} wj_tomo_tuning;

typedef struct wj_tomo_group {
    wj_tomo_view views[WJ_FLAT_GROUP];
    uint32_t count;
} wj_tomo_group;

// See slabs.h.
typedef struct wj_slabs {
    float *whole;    // the volume, on the host; NULL if there are no slabs
    float *arranged; // local: the scan's `arranged` for each group that waits
    wj_tomo_group *groups;
    size_t waiting, most_waiting;
} wj_slabs;

// See losses.h.
typedef enum wj_loss { WJ_LOSS_MADE_UP, WJ_LOSS_DRAWN, WJ_LOSS_LEFT_OUT, WJ_LOSS_KINDS } wj_loss;

typedef struct wj_scan wj_scan;

// `weigh` and `arrange` take the `count` views that follow the group's own.
typedef struct wj_tomo_arithmetic {
    const wj_row_arithmetic *rows;
    wj_status (*copy)(wj_node *node, float *to, const float *from, size_t count);
    // Fills the filter's padded rows.
    wj_status (*weigh)(wj_node *node, const wj_scan *scan, const float *in, uint32_t count);
    // Scales rows that are `stride` apart by their view's weight, and lays them out in `arranged`, with
    // the zeros that end each line.
    wj_status (*arrange)(wj_node *node, const wj_scan *scan, const float *in, size_t stride, uint32_t count);
    // Adds the group to `volume`, or replaces that if it `is_blank`.
    wj_status (*project)(wj_node *node, const wj_scan *scan);
} wj_tomo_arithmetic;

// The node's `state`. Views wait for a full group, so the result does not depend on how batches fell.
struct wj_scan {
    const wj_tomo_arithmetic *arithmetic;
    wj_tomo_tuning tuning; // of this volume
    wj_tomo_geometry geometry;
    wj_gaps gaps;
    wj_row_filter plain_filter, wide_filter; // the second has room for an offset scan's margin
    wj_row_filter *filter;                   // the one in use
    wj_tomo_group group;
    size_t full_group, most_at_once; // views to project, and to fill or filter
    size_t view_floats;              // of one in `arranged`
    size_t arranged_floats;
    float *arranged, *volume; // local
    wj_tomo_blend *blends;    // local
    wj_tomo_span slices;      // that `volume` holds; the first is a multiple of WJ_CONE_SLICES
    wj_slabs slabs;
    bool is_blank; // what `volume` holds no longer counts
    wj_overhang overhang;
    float *sampled_rows; // host

    // Each place in the history has the first view that came of its `views_per_kept`, with the weight of all.
    size_t places;
    float *history; // local: the views as they came, but with their gaps filled
    float *spare;   // local: `most_at_once` such views, if the history does not take them all
    wj_tomo_view *kept;

    int64_t first_index, next_index; // of this scan, and the one expected
    uint64_t taken, emitted;         // views in this volume, and in it when it was last emitted
    uint64_t searched;               // and when its centre was last sought
    uint64_t made_up;                // lost views whose share has gone to their neighbours
    bool has_been_whole;             // this volume, or an earlier one
    double found_center;
    bool told_of_surplus, told_of_history, told_of_overhang, told_of_region, told_of_loss[WJ_LOSS_KINDS];
    wj_stamp stamp; // of the next volume
};

wj_status wj_scan_create(wj_node *node, const wj_tomo_arithmetic *arithmetic);
wj_status wj_scan_consume(wj_node *node, const wj_batch *batch);
wj_status wj_scan_flush(wj_node *node);
wj_status wj_scan_receive(wj_node *node, size_t row, const double *numbers);
wj_status wj_scan_refresh(wj_node *node);

// Adds frames that lie back to back to the volume.
wj_status wj_scan_add(wj_node *node, wj_scan *self, const float *frames, const wj_tomo_view *views,
                      size_t count);
// Whether the centre is still to be found, so that the volume will be drawn anew from the history.
bool wj_scan_seeks_center(const wj_node *node, const wj_scan *self);

extern const wj_half wj_tomo_cpu;

#ifdef __cplusplus
}
#endif
