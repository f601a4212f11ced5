// Fits a cubic spline on each axis to the phase gradients of the points, by weighted least squares.
//
// A gradient is the turn of a point's smoothed samples over a few pulses, averaged over a stretch of the
// aperture. It needs no unwrapping. A point is only near its scatterer, so two more unknowns say where that
// is. They are eliminated point by point. The spline is in radians of phase.
#include "plugins/radar/sar/motion.h"

#include <string.h>

enum {
    MOST_SPANS = 32,
    PULSES_PER_SPAN = 4, // at least
    MOST_STRETCHES = 2 * MOST_SPANS,
    MOST_UNKNOWNS = 3 * (MOST_SPANS + 3),
    ITERATIONS = 5,
};

// What is expected of a step before the points are heard: its size, and its bend from one knot to the next.
static const double likely_size = 12, likely_bend = 4;
// No point is trusted beyond this variance, as a share of the others' or in square radians.
static const double least_share = 0.2, least_variance = 1e-5;

// The four coefficients that make up the spline at one pulse.
typedef struct blend {
    size_t first;
    double weights[4];
} blend;

typedef struct gradient {
    double turn, size; // measured
    double residual;
    wj_vector looks[2];  // negated at the earlier pulse
    double by_offset[2]; // how `turn` grows as the scatterer moves across the line of sight, and along it
} gradient;

typedef struct witness {
    gradient gradients[MOST_STRETCHES];
    double offset[2];
    double brightness, variance, weight;
} witness;

struct wj_sway_fit {
    size_t spans, stretches, unknowns, count;
    blend ends[MOST_STRETCHES][2]; // of each stretch's gradient
    witness witnesses[WJ_SAR_MOST_POINTS];
    double slack;
    double spline[MOST_UNKNOWNS]; // [coefficient][axis]
    double normal[MOST_UNKNOWNS * MOST_UNKNOWNS], step[MOST_UNKNOWNS];
    double moments[MOST_STRETCHES][6][6]; // of the looks
};

wj_sway_fit *wj_sway_create(wj_node *node)
{
    return wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof(wj_sway_fit));
}

static blend blend_at(const wj_sway_fit *fit, size_t pulse, size_t pulses)
{
    const double place = ((double)pulse + 0.5) / (double)pulses * (double)fit->spans;
    const double a = place - floor(place), b = 1 - a;
    return (blend){
        (size_t)place,
        {b * b * b / 6, (4 - 3 * a * a * (1 + b)) / 6, (4 - 3 * b * b * (1 + a)) / 6, a * a * a / 6}};
}

static void evaluate(const wj_sway_fit *fit, blend at, wj_vector value)
{
    for (size_t axis = 0; axis < 3; axis++) {
        value[axis] = 0;
        for (size_t i = 0; i < 4; i++)
            value[axis] += at.weights[i] * fit->spline[3 * (at.first + i) + axis];
    }
}

static size_t stretch_start(const wj_sway_fit *fit, size_t stretch, size_t pairs)
{
    return stretch * pairs / fit->stretches;
}

static size_t stretch_middle(const wj_sway_fit *fit, size_t stretch, size_t pairs)
{
    return (stretch_start(fit, stretch, pairs) + stretch_start(fit, stretch + 1, pairs) - 1) / 2;
}

// The first guess of where the scatterer is: so far across that it explains the mean gradient.
static void guess_offset(const wj_sway_fit *fit, witness *self, double complex total)
{
    double slope = 0, square = 0;
    for (const gradient *g = self->gradients; g < self->gradients + fit->stretches; g++) {
        slope += g->size * g->by_offset[0];
        square += g->size * g->by_offset[0] * g->by_offset[0];
    }
    self->offset[0] = square > 0 ? carg(total) * slope / square : 0;
    self->offset[1] = 0;
}

static void measure(const wj_sway_fit *fit, const wj_sightings *seen, size_t point, size_t width, size_t lag,
                    witness *self)
{
    const double complex *values = wj_sightings_smooth(seen, point, width);
    const size_t pairs = seen->pulses - lag;
    double complex total = 0;
    double x = 0, y = 0;
    self->brightness = 0;
    for (size_t s = 0; s < fit->stretches; s++) {
        gradient *g = &self->gradients[s];
        double complex sum = 0;
        for (size_t p = stretch_start(fit, s, pairs), end = stretch_start(fit, s + 1, pairs); p < end; p++)
            sum += values[p + lag] * conj(values[p]);
        g->turn = carg(sum);
        g->size = sqrt(wj_power_of(sum));
        for (size_t end = 0; end < 2; end++)
            wj_sightings_look(seen, point, stretch_middle(fit, s, pairs) + end * lag, g->looks[end]);
        for (size_t axis = 0; axis < 3; axis++)
            g->looks[0][axis] *= -1;
        total += sum;
        x += g->size * g->looks[1][0];
        y += g->size * g->looks[1][1];
        self->brightness += g->size / (double)fit->stretches;
    }
    const double bearing = atan2(y, x), cosine = cos(bearing), sine = sin(bearing);
    for (gradient *g = self->gradients; g < self->gradients + fit->stretches; g++) {
        const double by_x = g->looks[0][0] + g->looks[1][0], by_y = g->looks[0][1] + g->looks[1][1];
        g->by_offset[0] = by_y * cosine - by_x * sine;
        g->by_offset[1] = by_x * cosine + by_y * sine;
        g->size = self->brightness > 0 ? g->size / self->brightness : 0;
    }
    guess_offset(fit, self, total);
}

// Moves the scatterer to where it fits best, and gives the normal matrix of that: across, both, along.
static void place_scatterer(const wj_sway_fit *fit, witness *self, double normal[3])
{
    const double prior = 1 / (fit->slack * fit->slack);
    double across = 0, along = -prior * self->offset[1];
    normal[0] = 1e-30, normal[1] = 0, normal[2] = prior;
    for (const gradient *g = self->gradients; g < self->gradients + fit->stretches; g++) {
        const double weight = self->weight * g->size, *by = g->by_offset;
        normal[0] += weight * by[0] * by[0];
        normal[1] += weight * by[0] * by[1];
        normal[2] += weight * by[1] * by[1];
        across += weight * by[0] * g->residual;
        along += weight * by[1] * g->residual;
    }
    const double share = normal[1] / normal[0];
    along = (along - share * across) / (normal[2] - share * normal[1]);
    across = across / normal[0] - share * along;
    self->offset[0] += across;
    self->offset[1] += along;
    for (gradient *g = self->gradients; g < self->gradients + fit->stretches; g++)
        g->residual -= across * g->by_offset[0] + along * g->by_offset[1];
}

static void find_residuals(wj_sway_fit *fit)
{
    for (size_t s = 0; s < fit->stretches; s++) {
        wj_vector at[2];
        evaluate(fit, fit->ends[s][0], at[0]);
        evaluate(fit, fit->ends[s][1], at[1]);
        for (witness *self = fit->witnesses; self < fit->witnesses + fit->count; self++) {
            gradient *g = &self->gradients[s];
            const double rest = g->turn + wj_dot(g->looks[0], at[0]) + wj_dot(g->looks[1], at[1]) -
                                self->offset[0] * g->by_offset[0] - self->offset[1] * g->by_offset[1];
            g->residual = rest - 2 * M_PI * rint(rest / (2 * M_PI));
        }
    }
}

// Bright points count more, and so do those that agree with the fit so far.
static void weigh(wj_sway_fit *fit)
{
    double brightest = 0, total = 0, precision = 0;
    for (witness *self = fit->witnesses; self < fit->witnesses + fit->count; self++) {
        double normal[3];
        place_scatterer(fit, self, normal);
        self->variance = least_variance;
        for (const gradient *g = self->gradients; g < self->gradients + fit->stretches; g++)
            self->variance += g->size * g->residual * g->residual / (double)fit->stretches;
        brightest = fmax(brightest, self->brightness);
        total += self->brightness;
        precision += self->brightness / self->variance;
    }
    for (witness *self = fit->witnesses; self < fit->witnesses + fit->count; self++)
        self->weight =
            sqrt(self->brightness / brightest) / (self->variance + least_share * total / precision);
}

// Adds `factor` times a vector's square to the normal matrix.
static void add_square(wj_sway_fit *fit, const double *vector, double factor)
{
    for (size_t i = 0; i < fit->unknowns; i++) {
        double *restrict row = fit->normal + i * fit->unknowns;
        const double scaled = factor * vector[i];
        for (size_t j = 0; scaled != 0 && j <= i; j++)
            row[j] += scaled * vector[j];
    }
}

static void add_witness(wj_sway_fit *fit, witness *self)
{
    double normal[3], with_offset[2][MOST_UNKNOWNS] = {{0}};
    place_scatterer(fit, self, normal);
    const double share = normal[1] / normal[0];
    for (size_t s = 0; s < fit->stretches; s++) {
        const gradient *g = &self->gradients[s];
        const double weight = self->weight * g->size, along = g->by_offset[1] - share * g->by_offset[0];
        for (size_t a = 0; a < 6; a++) {
            const blend *end = &fit->ends[s][a / 3];
            const double look = weight * g->looks[a / 3][a % 3];
            for (size_t b = 0; b < 6; b++)
                fit->moments[s][a][b] += look * g->looks[b / 3][b % 3];
            for (size_t i = 0; i < 4; i++) {
                const size_t at = 3 * (end->first + i) + a % 3;
                fit->step[at] -= look * end->weights[i] * g->residual;
                with_offset[0][at] += look * end->weights[i] * g->by_offset[0];
                with_offset[1][at] += look * end->weights[i] * along;
            }
        }
    }
    add_square(fit, with_offset[0], -1 / normal[0]);
    add_square(fit, with_offset[1], -1 / (normal[2] - share * normal[1]));
}

static void add_moments(wj_sway_fit *fit, size_t stretch)
{
    for (size_t a = 0; a < 6; a++)
        for (size_t b = 0; b < 6; b++) {
            const blend *one = &fit->ends[stretch][a / 3], *other = &fit->ends[stretch][b / 3];
            for (size_t i = 0; i < 4; i++)
                for (size_t j = 0; j < 4; j++)
                    fit->normal[(3 * (one->first + i) + a % 3) * fit->unknowns + 3 * (other->first + j) +
                                b % 3] += fit->moments[stretch][a][b] * one->weights[i] * other->weights[j];
        }
}

// Draws a weighted sum of the spline's coefficients toward 0.
static void restrain(wj_sway_fit *fit, const double *vector, double spread)
{
    double now = 0;
    for (size_t i = 0; i < fit->unknowns; i++)
        now += vector[i] * fit->spline[i];
    for (size_t i = 0; i < fit->unknowns; i++)
        fit->step[i] -= vector[i] * now / (spread * spread);
    add_square(fit, vector, 1 / (spread * spread));
}

static void add_priors(wj_sway_fit *fit, double scale)
{
    enum { PLACES = 8 * MOST_SPANS };
    for (size_t i = 0; i < fit->unknowns; i++) {
        double size[MOST_UNKNOWNS] = {0}, bend[MOST_UNKNOWNS] = {0};
        size[i] = 1;
        restrain(fit, size, scale * likely_size);
        if (i < 6)
            continue;
        bend[i] = bend[i - 6] = 1;
        bend[i - 3] = -2;
        restrain(fit, bend, scale * likely_bend * MOST_SPANS / (double)fit->spans);
    }
    for (size_t axis = 0; axis < 3; axis++) {
        double mean[MOST_UNKNOWNS] = {0}, trend[MOST_UNKNOWNS] = {0};
        for (size_t p = 0; p < PLACES; p++) {
            const blend at = blend_at(fit, p, PLACES);
            for (size_t i = 0; i < 4; i++) {
                mean[3 * (at.first + i) + axis] += at.weights[i] / PLACES;
                trend[3 * (at.first + i) + axis] +=
                    at.weights[i] * ((double)(2 * p + 1) / PLACES - 1) / PLACES;
            }
        }
        restrain(fit, mean, 1e-4);
        restrain(fit, trend, 1e-4);
    }
}

// One step of Gauss and Newton's method.
static bool improve(wj_sway_fit *fit, double scale)
{
    memset(fit->normal, 0, sizeof fit->normal);
    memset(fit->step, 0, sizeof fit->step);
    memset(fit->moments, 0, sizeof fit->moments);
    find_residuals(fit);
    weigh(fit);
    for (size_t k = 0; k < fit->count; k++)
        add_witness(fit, &fit->witnesses[k]);
    for (size_t s = 0; s < fit->stretches; s++)
        add_moments(fit, s);
    add_priors(fit, scale);
    if (!wj_solve_symmetric(fit->normal, fit->step, fit->unknowns))
        return false;
    for (size_t i = 0; i < fit->unknowns; i++)
        fit->spline[i] += fit->step[i];
    return true;
}

bool wj_sway_estimate(wj_sway_fit *fit, const wj_sightings *seen, size_t width, wj_vector *shifts)
{
    const size_t lag = (width + 1) / 2, pairs = seen->pulses - lag, spans = seen->pulses / PULSES_PER_SPAN;
    fit->spans = spans < MOST_SPANS ? spans : MOST_SPANS;
    fit->stretches = pairs < MOST_STRETCHES ? pairs : MOST_STRETCHES;
    fit->unknowns = 3 * (fit->spans + 3);
    fit->count = seen->count;
    fit->slack = seen->slack_m * seen->radians_per_m;
    memset(fit->spline, 0, sizeof fit->spline);
    for (size_t s = 0; s < fit->stretches; s++)
        for (size_t end = 0; end < 2; end++)
            fit->ends[s][end] = blend_at(fit, stretch_middle(fit, s, pairs) + end * lag, seen->pulses);
    for (size_t k = 0; k < fit->count; k++) {
        measure(fit, seen, k, width, lag, &fit->witnesses[k]);
        fit->witnesses[k].weight = 1;
    }
    // A long mean can only follow a small error.
    const double scale = fmin(1, (double)seen->pulses / (double)(64 * width));
    for (int i = 0; i < ITERATIONS; i++)
        if (!improve(fit, scale))
            return false;
    for (size_t p = 0; p < seen->pulses; p++) {
        evaluate(fit, blend_at(fit, p, seen->pulses), shifts[p]);
        for (size_t axis = 0; axis < 3; axis++)
            shifts[p][axis] /= seen->radians_per_m;
    }
    return true;
}
