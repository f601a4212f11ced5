#include "plugins/radar/tracker/filter.h"

#include <math.h>

// A detection's error, as a share of the gate: what is assumed at first, and the least that is ever believed.
static const double first_error = 1.0 / 8, least_error = 1.0 / 30;
// The same for its Doppler speed, in m/s.
static const double first_speed_error = 0.3, least_speed_error = 0.1;
// In detections: what the first guess counts for, and how many a noise is measured over.
static const double first_weight = 2, memory = 30;
// In standard deviations. By chance, the lean is about a quarter of that of a turn.
static const double outlier = 3.5, turning_lean = 1.4, lean_memory = 4;
// How far a velocity may be off, in standard deviations. That widens the gate.
static const double gate_deviations = 3;
// The most that a Doppler speed counts against a pair. Limbs and wrapping can make any speed the right one.
static const double worst_speed_odds = 4;

static double square(double value)
{
    return value * value;
}

static void hear(wj_noise *noise, double squared, double least)
{
    noise->weight = fmin(noise->weight + 1, memory);
    noise->variance += (fmin(squared, square(outlier) * noise->variance) - noise->variance) / noise->weight;
    noise->variance = fmax(noise->variance, square(least));
}

wj_filter wj_filter_start(const wj_tracking *keys, const wj_detection *first)
{
    const wj_noise noise = {square(first_error * keys->gate_m), first_weight};
    wj_filter self = {.speed_mps = first->speed_mps,
                      .speed_noise = {square(first_speed_error), first_weight}};
    for (int i = 0; i < 3; i++)
        self.axes[i] = (wj_filter_axis){.place = first->place[i],
                                        .place_variance = noise.variance,
                                        .velocity_variance = square(keys->max_speed_mps / gate_deviations),
                                        .noise = noise,
                                        .seen = {first->place[i]}};
    return self;
}

// The acceleration is drawn anew for each frame, so the filter smooths over the same time at any frame rate.
// A real echo's errors last for many fast frames, and a filter that trusted their number would follow them.
void wj_filter_predict(wj_filter *self, const wj_tracking *keys, double seconds)
{
    const double t = seconds, gained = square(keys->acceleration_mps2 * t); // by the velocity's variance
    for (wj_filter_axis *axis = self->axes; axis < self->axes + 3; axis++) {
        axis->place += t * axis->velocity;
        axis->place_variance += t * (2 * axis->covariance + t * (axis->velocity_variance + gained / 4));
        axis->covariance += t * (axis->velocity_variance + gained / 2);
        axis->velocity_variance += gained;
        axis->lean /= self->unseen_s > 0 ? 2 : 1; // the last frame had no detection
    }
    self->unseen_s += seconds;
}

// The noise shows in how far a detection lies off the line through the two before it. Unlike its distance
// from the prediction, that does not grow when the filter lags behind a turn.
static void measure_noise(const wj_filter *self, const wj_tracking *keys, wj_filter_axis *axis, double seen)
{
    if (self->between_s > 0) {
        const double ratio = self->unseen_s / self->between_s;
        const double off = seen - axis->seen[0] - ratio * (axis->seen[0] - axis->seen[1]);
        hear(&axis->noise, square(off) / (1 + square(1 + ratio) + square(ratio)), least_error * keys->gate_m);
    }
    axis->seen[1] = axis->seen[0];
    axis->seen[0] = seen;
}

// A lone outlier is most likely something else's echo, and counts for little. Detections that keep to one
// side mean that the target has turned, so the filter lets go of half of what it knew with each.
static void correct(wj_filter_axis *axis, double seen)
{
    const double off = seen - axis->place,
                 deviations = off / sqrt(axis->place_variance + axis->noise.variance);
    axis->lean += (fmax(-outlier, fmin(deviations, outlier)) - axis->lean) / lean_memory;
    const bool is_turning = copysign(1, off) * axis->lean > turning_lean;
    const bool is_stray = fabs(deviations) > outlier && !is_turning;
    if (is_turning) {
        axis->place_variance *= 2;
        axis->covariance *= 2;
        axis->velocity_variance *= 2;
    }
    const double total = axis->place_variance + axis->noise.variance + (is_stray ? square(off) : 0);
    const double place_gain = axis->place_variance / total, velocity_gain = axis->covariance / total;
    axis->place += place_gain * off;
    axis->velocity += velocity_gain * off;
    axis->velocity_variance -= velocity_gain * axis->covariance;
    axis->covariance *= 1 - place_gain;
    axis->place_variance *= 1 - place_gain;
}

void wj_filter_update(wj_filter *self, const wj_tracking *keys, const wj_detection *detection)
{
    for (int i = 0; i < 3; i++) {
        correct(&self->axes[i], detection->place[i]);
        measure_noise(self, keys, &self->axes[i], detection->place[i]);
    }
    const double change = detection->speed_mps - self->speed_mps;
    if (isfinite(change))
        hear(&self->speed_noise, square(change) / 2, least_speed_error);
    self->speed_mps = detection->speed_mps;
    self->between_s = self->unseen_s;
    self->unseen_s = 0;
}

double wj_filter_squared_distance(const wj_filter *self, const double place[3])
{
    return square(place[0] - self->axes[0].place) + square(place[1] - self->axes[1].place) +
           square(place[2] - self->axes[2].place);
}

double wj_filter_squared_gate(const wj_filter *self, const wj_tracking *keys)
{
    double doubt = 0;
    for (int i = 0; i < 3; i++)
        doubt = fmax(doubt, self->axes[i].velocity_variance);
    return square(keys->gate_m) + square(gate_deviations * self->unseen_s) * doubt;
}

static double speed_variance(const wj_filter *self, const wj_tracking *keys)
{
    return self->speed_noise.variance + square(keys->acceleration_mps2 * self->unseen_s);
}

double wj_filter_log_odds(const wj_filter *self, const wj_tracking *keys, const bool uses[3],
                          const wj_detection *detection)
{
    double odds = 0;
    for (int i = 0; i < 3; i++) {
        const wj_filter_axis *axis = &self->axes[i];
        const double variance = axis->place_variance + axis->noise.variance;
        if (uses[i])
            odds -= (square(detection->place[i] - axis->place) / variance +
                     log(2 * M_PI * variance / square(2 * keys->gate_m))) /
                    2;
    }
    const double change = detection->speed_mps - self->speed_mps;
    if (isfinite(change))
        odds -= fmin(square(change) / (2 * (speed_variance(self, keys) + self->speed_noise.variance)),
                     worst_speed_odds);
    return odds;
}

bool wj_filter_is_fast_enough(const wj_filter *self, const wj_tracking *keys, const bool uses[3])
{
    double speed = 0, doubt = 0;
    for (int i = 0; i < 3; i++) {
        speed = hypot(speed, self->axes[i].velocity);
        doubt = fmax(doubt, uses[i] ? self->axes[i].velocity_variance : 0);
    }
    return fabs(self->speed_mps) >= keys->min_speed_mps ||
           fmax(speed - gate_deviations * sqrt(doubt), 0) >= keys->min_speed_mps;
}

// The Doppler speed never enters the filter: one that has wrapped around would lead it astray.
void wj_filter_velocity(const wj_filter *self, const wj_tracking *keys, double velocity[3])
{
    const double range = sqrt(wj_filter_squared_distance(self, (double[3]){0}));
    double off = self->speed_mps, variance = speed_variance(self, keys), pull[3];
    for (int i = 0; i < 3; i++) {
        const double outward = self->axes[i].place / range;
        pull[i] = outward * self->axes[i].velocity_variance;
        off -= outward * self->axes[i].velocity;
        variance += outward * pull[i];
    }
    const bool agrees = square(off) < square(outlier) * variance;
    for (int i = 0; i < 3; i++)
        velocity[i] = self->axes[i].velocity + (agrees ? pull[i] * off / variance : 0);
}
