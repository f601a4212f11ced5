// A plain fader laid over a range of a parameter.
#pragma once

#include "preset/target.h"

typedef enum wj_curve { WJ_CURVE_FITTING, WJ_CURVE_LINEAR, WJ_CURVE_LOG } wj_curve;

// Either range may run backwards.
typedef struct wj_fader {
    wj_range travel; // what the surface sends
    wj_range range;  // what that stands for
    double ratio;    // of the slopes at the two ends; 1 for a straight line
} wj_fader;

// The part of the values that a key allows which a fader spans, unless it is given a range.
wj_range wj_fader_range(const wj_param *param, wj_range allowed);
// From 0 to 1. The fitting curve is logarithmic for frequencies, times, other wide positive ranges and
// what is marked WJ_LOGARITHMIC.
wj_fader wj_fader_make(const wj_param *param, wj_range range, wj_curve curve);
// Both stop at the ends.
double wj_fader_to_value(const wj_fader *fader, double position);
double wj_fader_to_position(const wj_fader *fader, double value);
