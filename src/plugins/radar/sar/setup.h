// What `configure` and `derive` of `sar` hand to its halves.
#pragma once

#include "plugins/radar/sar/maths.h"

// The rows of the parameter table.
enum {
    WJ_SAR_X,
    WJ_SAR_Y,
    WJ_SAR_Z,
    WJ_SAR_TRACK,
    WJ_SAR_TRACK_START_S,
    WJ_SAR_RAIL,
    WJ_SAR_AUTOFOCUS,
    WJ_SAR_RANGE_POWER,
    WJ_SAR_EMIT_EVERY,
    WJ_SAR_REPEAT,
    WJ_SAR_APERTURE,
    WJ_SAR_HISTORY,
    WJ_SAR_WAIT,
    WJ_SAR_POSITION,
    WJ_SAR_RESET,
    WJ_SAR_SAVE,
    WJ_SAR_PULSES,
    WJ_SAR_IMAGES,
    WJ_SAR_UNMET_PULSES,
    WJ_SAR_UNMET_POSITIONS,
    WJ_SAR_FOCUS_GAIN_DB,
    WJ_SAR_CORRECTION_M,
};

// The node's `setup`.
typedef struct wj_sar_setup {
    wj_sar_grid grid;    // at the start
    wj_sar_pulse *track; // or NULL
    double *times;       // of its rows, since the input's start; NULL if it has a row for each pulse
    size_t timed_rows;
    double rail_start[3], rail_step[3];
    uint64_t wait;   // pulses and positions that are held for each other; 0 with a track or a rail
    uint64_t length; // pulses in an image; 0 if there is no end, or the track has times
    uint64_t history;
    uint64_t emit_every;
    bool repeats, autofocuses;
    bool may_forget; // the preset lets a redraw leave out the pulses that are past the history
    bool slides;     // an image is made of the history
} wj_sar_setup;

// The node's `coefficients`.
typedef struct wj_sar_plane {
    double x_start, x_step, y_start, y_step, z;
} wj_sar_plane;

// Whether float32 can tell the bins and the turns of phase across a tile apart.
static inline bool wj_sar_steps_fit(const wj_sar_grid *grid, double x_step, double y_step)
{
    const double tile_m = (double)WJ_SAR_TILE * hypot(x_step, y_step);
    return tile_m * fmax(fabs(grid->bins_per_m), fabs(grid->turns_per_m)) <= WJ_SAR_MAX_TILE_BINS;
}
