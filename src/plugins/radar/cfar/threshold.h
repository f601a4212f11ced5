// The statistics of `cfar`: how alike neighbouring cells are, and the thresholds that follow from it.
#pragma once

#include "plugins/radar/cfar/cell.h"

// Along one axis, the powers of noise cells k apart have the correlation exp(-decay k^2). This finds `decay`
// from the mean contrast of neighbours.
double wj_cfar_decay(double contrast);

// The least distance at which cells are as good as independent, on an axis of `size` cells.
int wj_cfar_stride(double decay, int size);

// The raw estimate of the noise, as a gamma distribution, where each channel's noise has the power 1.
typedef struct wj_cfar_noise {
    double mean, shape;
} wj_cfar_noise;

// Fills one in for each number of training cells.
void wj_cfar_model_noise(wj_cfar_plan plan, wj_cfar_noise *noises);

// Fills in the levels for each number of training cells, so that noise gives `false_alarm` detections
// for each cell of the frame.
void wj_cfar_set_levels(wj_cfar_plan plan, const wj_cfar_noise *noises, const double decay[2],
                        double false_alarm, wj_cfar_level *levels);
