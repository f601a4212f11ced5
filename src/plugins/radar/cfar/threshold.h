// The statistics of `cfar`: how alike neighbouring cells are, and the thresholds that follow from it.
#pragma once

#include "plugins/radar/cfar/cell.h"

// Along one axis, the powers of noise cells k apart have the correlation exp(-decay k^2). This finds `decay`
// from the mean contrast of neighbours.
double wj_cfar_decay(double contrast);

// The least distance at which cells are as good as independent, on an axis of `size` cells.
int wj_cfar_stride(double decay, int size);

// Channels whose noise is unequal are worth fewer equal ones: their sum has the tail of about this many.
// `octaves` are the logarithms of their powers.
double wj_cfar_worth(const double *octaves, int channels);

// The raw estimate of the noise, as a gamma distribution, where each channel's noise has the power 1.
typedef struct wj_cfar_noise {
    double mean, shape;
} wj_cfar_noise;

// Of equal channels, for each number of training cells.
typedef struct wj_cfar_model {
    int channels; // 0 until it is made
    wj_cfar_noise noises[WJ_CFAR_MAX_CELLS + 1];
} wj_cfar_model;

// Fills in the levels for each number of training cells, so that noise gives `false_alarm` detections for
// each cell of the frame. It keeps in `models` those of the whole numbers to each side of the channels'
// `worth`.
void wj_cfar_set_levels(wj_cfar_plan plan, wj_cfar_model models[2], double worth, const double decay[2],
                        double false_alarm, wj_cfar_level *levels);
