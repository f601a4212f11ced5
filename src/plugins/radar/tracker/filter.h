// One target's Kalman filter: a steady velocity on each axis, disturbed by random acceleration. It measures
// the noise of its detections as it goes, since that differs from radar to radar, and with range and
// strength.
#pragma once

#include <stdbool.h>

typedef struct wj_detection {
    double place[3];
    double speed_mps; // away from the radar; NAN if that is not known
    double level_db;
} wj_detection;

// The coefficients of `tracker`.
typedef struct wj_tracking {
    double gate_m, size_m, drop_s, acceleration_mps2, min_speed_mps, max_speed_mps;
} wj_tracking;

// A variance, as the mean of recent squares.
typedef struct wj_noise {
    double variance, weight;
} wj_noise;

typedef struct wj_filter_axis {
    double place, velocity;
    double place_variance, covariance, velocity_variance;
    wj_noise noise;
    double seen[2]; // by the last detection, and the one before
    double lean;    // how far recent ones were off the prediction on average, in standard deviations
} wj_filter_axis;

typedef struct wj_filter {
    wj_filter_axis axes[3];
    double unseen_s;  // since the last detection
    double between_s; // the last two; 0 after the first
    double speed_mps; // of the last
    wj_noise speed_noise;
} wj_filter;

wj_filter wj_filter_start(const wj_tracking *keys, const wj_detection *first);
void wj_filter_predict(wj_filter *self, const wj_tracking *keys, double seconds);
void wj_filter_update(wj_filter *self, const wj_tracking *keys, const wj_detection *detection);

double wj_filter_squared_distance(const wj_filter *self, const double place[3]);
// The gate widens as far as the target may have gone unseen, at a velocity that is not known exactly.
double wj_filter_squared_gate(const wj_filter *self, const wj_tracking *keys);
// The log of the likelihood of a detection, over that of one which might lie anywhere in the gate. Only the
// axes that are in use count.
double wj_filter_log_odds(const wj_filter *self, const wj_tracking *keys, const bool uses[3],
                          const wj_detection *detection);
// Whether it is at least `min_speed_mps` fast: by its Doppler speed, or beyond doubt by its places.
bool wj_filter_is_fast_enough(const wj_filter *self, const wj_tracking *keys, const bool uses[3]);
// The velocity, sharpened by the Doppler speed where the two agree.
void wj_filter_velocity(const wj_filter *self, const wj_tracking *keys, double velocity[3]);
