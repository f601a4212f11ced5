// The part of `cfar` that runs on the host for both halves: it keeps the thresholds, and reports the hits.
#pragma once

#include "plugins/radar/angles/locator.h"
#include "plugins/radar/cfar/threshold.h"

#ifdef __cplusplus
extern "C" {
#endif

// The rows of the parameter table.
enum {
    WJ_CFAR_METHOD,
    WJ_CFAR_FALSE_ALARM,
    WJ_CFAR_GUARD,
    WJ_CFAR_TRAIN,
    WJ_CFAR_MAX_DETECTIONS,
    WJ_CFAR_ANTENNAS,
    WJ_CFAR_LEFT_OUT = WJ_CFAR_ANTENNAS + WJ_ANTENNAS_KEYS,
    WJ_CFAR_COUNT,
    WJ_CFAR_DETECTION,
    WJ_CFAR_PLACE,
};

// The columns of the output. A detection's message is all but the last. A locator's columns follow them.
enum { WJ_CFAR_FRAME, WJ_CFAR_RANGE, WJ_CFAR_SPEED, WJ_CFAR_SNR, WJ_CFAR_TIME, WJ_CFAR_COLUMNS };

// The node's `setup`.
typedef struct wj_detector {
    wj_cfar_plan plan;
    bool is_map;
    bool is_spectrum;                                         // its only axis goes in the column for speed
    double contrast[2], pairs[2];                             // the surveys of recent frames
    double tuned_contrast[2], tuned_worth, tuned_false_alarm; // what `levels` were set for
    wj_cfar_level levels[WJ_CFAR_MAX_CELLS + 1];
    wj_cfar_model models[2];
    unsigned long long *loudness; // of each channel, summed over a frame
    double *octaves, cells;       // each channel's mean power in recent frames, and the cells that it is of
    float *powers;                // local: a frame's, summed over its channels
    wj_cfar_hit *hits;
    float *rows;
    wj_locator *locator; // NULL without antennas
    size_t left_out;
    bool has_warned_of_size, has_warned_of_range;

    // The half's part. `survey` also fills `powers`, and `loudness` if there are several channels, and
    // `search` fills `hits` in any order.
    wj_status (*survey)(wj_node *node, const float *frame, wj_cfar_survey *survey);
    wj_status (*search)(wj_node *node, bool has_new_levels, uint32_t *count);
} wj_detector;

// No two peaks are neighbours.
static inline size_t wj_cfar_most_hits(wj_cfar_plan plan)
{
    return (size_t)plan.size[0] * (size_t)((plan.size[1] + 1) / 2);
}

wj_status wj_detector_create(wj_node *node);
wj_status wj_detector_consume(wj_node *node, const wj_batch *batch);

#ifdef __cplusplus
}
#endif
