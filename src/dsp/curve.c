// A gain and a shelf meet the curve's ends. Then a peak is put where most is left, again and again, and the
// peaks take turns at moving toward what the others leave.
//
// All this is done over x = ln tan(pi hz / rate), where a band has the same shape at any frequency.
#include "dsp/curve.h"

#include <math.h>
#include <string.h>

enum { STEPS = 3072, FIRST_MOVES = 4, PEAKS_PER_ROUND = 6, LAST_ROUNDS = 12, NEARBY = 3 };
enum { PLACE, ZEROS, POLES, KNOBS }; // a peak's x, and the logarithms of its two dampings

static const double close_enough_db = 0.05, lowest_hz = 5, highest_share = 0.495;
static const double db_per_neper = 10 / M_LN10; // of power
static const double shelf_q = 0.5, most_log_damping = 3, most_peak_db = 40;

typedef struct peak {
    double knobs[KNOBS];
    double caution; // Levenberg and Marquardt's lambda
} peak;

typedef struct fitter {
    double rate_hz, first_x, step_x;
    double tangents[STEPS], cotangents[STEPS];
    double wanted_db[STEPS];
    double left_db[STEPS];   // what the bands so far lack of that
    bool is_hopeless[STEPS]; // a peak was put there and did little good, as half way up a cliff
    peak peaks[WJ_MAX_CURVE_BANDS - 1];
    size_t count;
} fitter;

static double hz_at(const fitter *self, double x)
{
    return atan(exp(x)) / M_PI * self->rate_hz;
}

static double x_at(const fitter *self, size_t step)
{
    return self->first_x + self->step_x * (double)step;
}

static void sample_curve(fitter *self, const wj_curve_point *points, size_t count)
{
    for (size_t i = 0, next = 0; i < STEPS; i++) {
        const double hz = hz_at(self, x_at(self, i));
        while (next < count && points[next].hz <= hz)
            next++;
        const wj_curve_point below = points[next ? next - 1 : 0],
                             above = points[next < count ? next : count - 1];
        const double share = above.hz > below.hz ? log(hz / below.hz) / log(above.hz / below.hz) : 0;
        self->wanted_db[i] = below.gain_db + share * (above.gain_db - below.gain_db);
        self->tangents[i] = exp(x_at(self, i));
        self->cotangents[i] = 1 / self->tangents[i];
    }
}

// The shelf stands where the curve passes half way.
static void meet_ends(fitter *self, wj_curve_fit *fit)
{
    fit->gain_db = self->wanted_db[0];
    const double rise_db = self->wanted_db[STEPS - 1] - fit->gain_db;
    size_t middle = 0;
    for (size_t i = 0; i < STEPS; i++)
        middle += (self->wanted_db[i] - fit->gain_db - rise_db / 2) * rise_db < 0;
    if (rise_db != 0)
        fit->bands[fit->count++] =
            (wj_band){WJ_HIGHSHELF, 2, hz_at(self, x_at(self, middle)), rise_db, shelf_q};
    const double a = pow(10, rise_db / 40);
    for (size_t i = 0; i < STEPS; i++) {
        const double w2 = pow(self->tangents[i] * self->cotangents[middle], 2);
        const double shelf_db = 20 * log10(a * (1 + a * w2) / (a + w2)); // at this Q, its poles coincide
        self->left_db[i] = self->wanted_db[i] - fit->gain_db - shelf_db;
    }
}

// What a peak's response is made of: its power is (u^2 + zeros) / (u^2 + poles), where u = 2 sinh(x - place).
typedef struct shape {
    double tangent, cotangent, zeros, poles;
} shape;

static shape shape_of(const peak *band)
{
    return (shape){exp(band->knobs[PLACE]), exp(-band->knobs[PLACE]), exp(2 * band->knobs[ZEROS]),
                   exp(2 * band->knobs[POLES])};
}

// Puts one shape in the place of another, if that leaves less or if it `must`.
static bool exchange(fitter *self, shape old, shape new, bool must)
{
    double left_db[STEPS], gained = 0;
    for (size_t i = 0; i < STEPS; i++) {
        const double u = self->tangents[i] * old.cotangent - self->cotangents[i] * old.tangent;
        const double v = self->tangents[i] * new.cotangent - self->cotangents[i] * new.tangent;
        const double ratio =
            (u * u + old.zeros) * (v * v + new.poles) / ((u * u + old.poles) * (v * v + new.zeros));
        left_db[i] = self->left_db[i] + db_per_neper * log(ratio);
        gained += self->left_db[i] * self->left_db[i] - left_db[i] * left_db[i];
    }
    if (must || gained > 0)
        memcpy(self->left_db, left_db, sizeof left_db);
    return gained > 0;
}

// The rows of the normal equations of a Gauss-Newton step, each with its right side last.
static void linearise(const fitter *self, shape now, double rows[KNOBS][KNOBS + 1])
{
    double sums[KNOBS][KNOBS + 1] = {{0}};
    for (size_t i = 0; i < STEPS; i++) {
        const double up = self->tangents[i] * now.cotangent, down = self->cotangents[i] * now.tangent;
        const double u = up - down;
        const double of_zeros = 2 * db_per_neper / (u * u + now.zeros),
                     of_poles = 2 * db_per_neper / (u * u + now.poles);
        const double slopes[] = {u * (up + down) * (of_poles - of_zeros), now.zeros * of_zeros,
                                 -now.poles * of_poles, self->left_db[i]};
#pragma GCC unroll 3
        for (size_t row = 0; row < KNOBS; row++)
#pragma GCC unroll 4
            for (size_t column = 0; column <= KNOBS; column++)
                sums[row][column] += slopes[row] * slopes[column];
    }
    memcpy(rows, sums, sizeof sums);
}

static double clamp(double number, double low, double high)
{
    return fmin(fmax(number, low), high);
}

// A peak stays wide enough that the steps see all of it, and modest enough for float32.
static void restrain(const fitter *self, peak *band)
{
    double *knobs = band->knobs;
    const double reach = most_peak_db / (2 * db_per_neper), least_log_damping = log(self->step_x);
    knobs[PLACE] = clamp(knobs[PLACE], self->first_x, x_at(self, STEPS - 1));
    knobs[POLES] = clamp(knobs[POLES], least_log_damping, most_log_damping);
    knobs[ZEROS] = clamp(clamp(knobs[ZEROS], least_log_damping, most_log_damping), knobs[POLES] - reach,
                         knobs[POLES] + reach);
}

static void move(fitter *self, peak *band)
{
    double rows[KNOBS][KNOBS + 1];
    linearise(self, shape_of(band), rows);
    for (size_t i = 0; i < KNOBS; i++)
        rows[i][i] = rows[i][i] * (1 + band->caution) + 1e-9;
    for (size_t pivot = 0; pivot < KNOBS; pivot++) {
        for (size_t row = 0; row < KNOBS; row++) {
            const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
            for (size_t column = 0; column <= KNOBS; column++)
                rows[row][column] -= factor * rows[pivot][column];
        }
    }
    peak moved = *band;
    for (size_t i = 0; i < KNOBS; i++)
        moved.knobs[i] += rows[i][KNOBS] / rows[i][i];
    restrain(self, &moved);
    moved.caution = fmax(band->caution / 4, 1e-4);
    if (exchange(self, shape_of(band), shape_of(&moved), false))
        *band = moved;
    else
        band->caution = fmin(band->caution * 10, 1e3);
}

// Returns STEPS if all is close enough.
static size_t find_worst(const fitter *self)
{
    size_t worst = STEPS;
    double worst_db = close_enough_db;
    for (size_t i = 0; i < STEPS; i++) {
        if (fabs(self->left_db[i]) > worst_db && !self->is_hopeless[i]) {
            worst = i;
            worst_db = fabs(self->left_db[i]);
        }
    }
    return worst;
}

// It starts as high as what is left there, and as wide at half its height.
static void add_peak(fitter *self, size_t top)
{
    const double height_db = self->left_db[top];
    size_t low = top, high = top;
    while (low > 0 && self->left_db[low] / height_db > 0.5)
        low--;
    while (high < STEPS - 1 && self->left_db[high] / height_db > 0.5)
        high++;
    const double width = log(2 * sinh((double)(high - low) * self->step_x / 2));
    const double half = height_db / (4 * db_per_neper);
    peak *band = &self->peaks[self->count++];
    *band = (peak){{x_at(self, top), width + half, width - half}, 0.01};
    restrain(self, band);
    exchange(self, (shape){1, 1, 1, 1}, shape_of(band), true);
    for (int i = 0; i < FIRST_MOVES; i++)
        move(self, band);
    self->is_hopeless[top] = self->left_db[top] / height_db > 0.9;
}

static void place_peaks(fitter *self)
{
    for (int last_rounds = 0; last_rounds < LAST_ROUNDS;) {
        const size_t worst = find_worst(self);
        const bool is_full = self->count == sizeof self->peaks / sizeof *self->peaks;
        if (worst == STEPS)
            return;
        if (!is_full)
            add_peak(self, worst);
        last_rounds += is_full;
        for (size_t i = 0; (is_full || self->count % PEAKS_PER_ROUND == 0) && i < self->count; i++)
            move(self, &self->peaks[i]);
    }
}

static double got_db(const fitter *self, size_t step)
{
    return self->wanted_db[step] - self->left_db[step];
}

static double wanted_db(const fitter *self, size_t step)
{
    return self->wanted_db[step];
}

// No filter turns at once, so a level counts as met if the other line passes it within a few steps.
static void note_miss(const fitter *self, size_t step, double level_db,
                      double (*other_db)(const fitter *, size_t), wj_curve_fit *fit)
{
    double low_db = INFINITY, high_db = -INFINITY;
    for (size_t i = step < NEARBY ? 0 : step - NEARBY; i <= step + NEARBY && i < STEPS; i++) {
        low_db = fmin(low_db, other_db(self, i));
        high_db = fmax(high_db, other_db(self, i));
    }
    const double miss_db = fabs(level_db - clamp(level_db, low_db, high_db));
    if (miss_db > fit->miss_db) {
        fit->miss_db = miss_db;
        fit->miss_hz = hz_at(self, x_at(self, step));
    }
}

// The points count too, since a narrow spike may lie between two steps.
static void measure_miss(const fitter *self, const wj_curve_point *points, size_t count, wj_curve_fit *fit)
{
    for (size_t i = 0; i < STEPS; i++)
        note_miss(self, i, got_db(self, i), wanted_db, fit);
    for (const wj_curve_point *point = points; point < points + count; point++) {
        const double share = fmin(point->hz / self->rate_hz, 0.5);
        const double step = round((log(tan(M_PI * share)) - self->first_x) / self->step_x);
        if (step >= 0 && step < STEPS)
            note_miss(self, (size_t)step, point->gain_db, got_db, fit);
    }
}

void wj_fit_curve(const wj_curve_point *points, size_t count, double rate_hz, wj_curve_fit *fit)
{
    fitter self = {rate_hz, log(tan(M_PI * fmin(lowest_hz / rate_hz, 0.01)))};
    self.step_x = (log(tan(M_PI * highest_share)) - self.first_x) / (STEPS - 1);
    *fit = (wj_curve_fit){0};
    sample_curve(&self, points, count);
    meet_ends(&self, fit);
    place_peaks(&self);
    measure_miss(&self, points, count, fit);
    for (const peak *band = self.peaks; band < self.peaks + self.count; band++) {
        const double zeros = band->knobs[ZEROS], poles = band->knobs[POLES];
        fit->bands[fit->count++] = (wj_band){WJ_PEAK, 2, hz_at(&self, band->knobs[PLACE]),
                                             2 * db_per_neper * (zeros - poles), exp(-(zeros + poles) / 2)};
    }
}
