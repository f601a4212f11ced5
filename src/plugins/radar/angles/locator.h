// Gives the detections of `cfar` their angles and places. A half gathers each detection's channels, and the
// search runs on the host, since it is short and takes many turns.
#pragma once

#include "plugins/radar/angles/bearing.h"
#include "plugins/radar/cfar/cell.h"

#ifdef __cplusplus
extern "C" {
#endif

// What it adds to a detection's row.
enum {
    WJ_LOCATOR_AZIMUTH,
    WJ_LOCATOR_ELEVATION,
    WJ_LOCATOR_X,
    WJ_LOCATOR_Y,
    WJ_LOCATOR_Z,
    WJ_LOCATOR_COLUMNS
};
// Of each detection it takes the channels in its own row of the map, and in those to either side.
enum { WJ_LOCATOR_ROWS = 3, WJ_LOCATOR_HITS = 256 };

typedef struct wj_locator {
    wj_antennas antennas;
    wj_bearing_search search;
    wj_cfar_plan plan;
    wj_complex *gathered; // [WJ_LOCATOR_HITS][WJ_LOCATOR_ROWS][channel]
    wj_complex *echo;     // [channel]
    bool has_told_of_limits;

    // Fills `gathered`. A CUDA half puts its own in place of the CPU's.
    wj_status (*gather)(wj_node *node, const struct wj_locator *self, const wj_complex *frame,
                        const wj_cfar_hit *hits, size_t count);
    wj_cfar_hit *local_hits;
    wj_complex *local_gathered;
} wj_locator;

// [configure] Call it once `antennas` has been loaded from `file`.
wj_status wj_locator_prepare(wj_node *node, const wj_value *file, wj_cfar_plan plan, wj_locator *self);
// [create] Of the CUDA half.
wj_status wj_locator_use_device(wj_node *node, wj_locator *self);

// [frame] Fills in the columns of hit number `index` of `count`. Call it for each in turn. `wraps` is how
// many times the whole speed axis must be added to its speed.
wj_status wj_locate(wj_node *node, wj_locator *self, const void *frame, const wj_cfar_hit *hits, size_t count,
                    size_t index, double range_m, double columns[WJ_LOCATOR_COLUMNS], double *wraps);

// Where in the frame element `i` of `gathered` comes from.
WJ_INLINE size_t wj_locator_source(wj_cfar_plan plan, const wj_cfar_hit *hits, size_t i)
{
    const size_t channels = (size_t)plan.channels, cells = wj_cfar_cells(plan), width = (size_t)plan.size[1];
    const size_t row = i / channels % WJ_LOCATOR_ROWS, cell = hits[i / channels / WJ_LOCATOR_ROWS].cell;
    return i % channels * cells + (cell + cells - width + row * width) % cells;
}

#ifdef __cplusplus
}
#endif
