#include "plugins/radar/angles/bearing.h"

#include "base/message.h"

enum { MAX_STEERING = 1 << 24, ROTATION_SWEEPS = 12, REFINEMENTS = 5 };

// Antennas that spread less than this, in wavelengths RMS, tell nothing along that axis.
static const double least_spread = 0.02;
// A grid step, times the spread. Between its points, the grid then loses at most a tenth of a peak on each
// axis.
static const double step_by_spread = 0.1;
static const float worth_refining = 0.7F;
// What a direction at right angles to +x is marked down by. It only settles ties.
static const double sideways_penalty = 0.01;

static wj_place plus(wj_place a, double factor, wj_place b)
{
    return (wj_place){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static double covariance(const wj_antennas *antennas, wj_place a, wj_place b)
{
    double sum = 0;
    for (uint32_t i = 0; i < antennas->count; i++)
        sum += wj_dot(antennas->places[i], a) * wj_dot(antennas->places[i], b);
    return sum / antennas->count;
}

// Jacobi's method: each pair of axes is turned until the places are uncorrelated along them, and the first
// has the wider spread.
static void find_principal_axes(const wj_antennas *antennas, wj_place axes[3])
{
    axes[0] = (wj_place){0, 1, 0};
    axes[1] = (wj_place){0, 0, 1};
    axes[2] = (wj_place){1, 0, 0};
    for (int turn = 0; turn < 3 * ROTATION_SWEEPS; turn++) {
        wj_place *first = &axes[turn % 3 == 2], *second = &axes[turn % 3 == 0 ? 1 : 2];
        const wj_place a = *first, b = *second;
        const double angle =
            atan2(2 * covariance(antennas, a, b), covariance(antennas, a, a) - covariance(antennas, b, b)) /
            2;
        *first = plus(plus((wj_place){0}, cos(angle), a), sin(angle), b);
        *second = plus(plus((wj_place){0}, cos(angle), b), -sin(angle), a);
    }
}

// The direction at right angles to the array that is nearest to +x, or failing that to +y or +z.
static wj_place find_front(const wj_bearing_search *search)
{
    static const wj_place wishes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    wj_place front = {0};
    for (size_t wish = 0; wish < 3 && wj_dot(front, front) < 1e-4; wish++) {
        front = wishes[wish];
        for (uint32_t axis = 0; axis < search->dimensions; axis++)
            front = plus(front, -wj_dot(front, search->axes[axis]), search->axes[axis]);
    }
    return plus((wj_place){0}, 1 / sqrt(wj_dot(front, front)), front);
}

// All that the phases depend on: for a line or a plane, the part of the direction that lies in it.
static wj_place wave_at(const wj_bearing_search *search, const double at[2])
{
    if (search->dimensions == 3)
        return (wj_place){cos(at[1]) * cos(at[0]), cos(at[1]) * sin(at[0]), sin(at[1])};
    return plus(plus((wj_place){0}, at[0], search->axes[0]), at[1], search->axes[1]);
}

static void grid_point(const wj_bearing_search *search, int point, double at[2])
{
    const int along[2] = {point % search->sizes[0] - search->sizes[0] / 2,
                          point / search->sizes[0] - search->sizes[1] / 2};
    for (int axis = 0; axis < 2; axis++)
        at[axis] = along[axis] * search->steps[axis];
}

static wj_status fill_grid(wj_node *node, wj_bearing_search *search)
{
    const wj_antennas *antennas = search->antennas;
    const int points = search->sizes[0] * search->sizes[1];
    search->steering =
        wj_allocate(node, WJ_MEMORY_HOST, (size_t)points * antennas->count, sizeof(wj_complex));
    search->powers = wj_allocate(node, WJ_MEMORY_HOST, (size_t)points, sizeof(float));
    WJ_TRY(node->error->status);
    for (int point = 0; point < points; point++) {
        double at[2];
        grid_point(search, point, at);
        const wj_place wave = wave_at(search, at);
        for (uint32_t i = 0; i < antennas->count; i++)
            search->steering[(size_t)point * antennas->count + i] = wj_steering(antennas->places[i], wave);
    }
    return WJ_OK;
}

wj_status wj_bearing_prepare(wj_node *node, const wj_value *file, const wj_antennas *antennas,
                             wj_bearing_search *search)
{
    *search = (wj_bearing_search){.antennas = antennas, .sizes = {1, 1}};
    find_principal_axes(antennas, search->axes);
    double spreads[3], values = antennas->count;
    for (int axis = 0; axis < 3; axis++) {
        spreads[axis] = sqrt(covariance(antennas, search->axes[axis], search->axes[axis]));
        search->dimensions += spreads[axis] >= least_spread;
    }
    const wj_phrase wavelength = wj_say_number(round(antennas->wavelength_m * 1e6) / 1e3);
    if (search->dimensions == 0)
        return wj_refuse(node, file,
                         "the antennas of %s are all in one place, for a wavelength of %s mm, so they "
                         "tell no angle",
                         file->text, wavelength.text);
    const bool is_in_space = search->dimensions == 3;
    if (!is_in_space)
        search->axes[search->dimensions] = find_front(search);
    for (uint32_t axis = 0; axis < 2 && axis < search->dimensions; axis++) {
        const double reach = is_in_space ? M_PI / (axis + 1) : 1;
        const double steps = fmax(4, ceil(reach * spreads[is_in_space ? 0 : axis] / step_by_spread));
        values *= 2 * steps + 1;
        if (values > MAX_STEERING)
            return wj_refuse(node, file,
                             "the antennas of %s spread over too many wavelengths of %s mm to be "
                             "searched; is it in metres?",
                             file->text, wavelength.text);
        search->steps[axis] = reach / steps;
        search->sizes[axis] = 2 * (int)steps + 1;
    }
    return fill_grid(node, search);
}

static double fit_of(const wj_antennas *antennas, const wj_complex *echo, wj_place wave)
{
    double re = 0, im = 0;
    for (uint32_t i = 0; i < antennas->count; i++) {
        const wj_complex term = wj_turned(echo[i], wj_steering(antennas->places[i], wave));
        re += term.re;
        im += term.im;
    }
    return (re * re + im * im) / antennas->count;
}

// Moves to the top of a parabola through three beams, along one coordinate.
static void climb(const wj_bearing_search *search, const wj_complex *echo, double at[2], int axis,
                  double step)
{
    double fits[3];
    for (int i = 0; i < 3; i++) {
        double near[2] = {at[0], at[1]};
        near[axis] += (i - 1) * step;
        fits[i] = fit_of(search->antennas, echo, wave_at(search, near));
    }
    const double rise = fits[2] - fits[0], bend = 2 * fits[1] - fits[0] - fits[2];
    if (rise != 0)
        at[axis] += step * copysign(bend > 0 ? fmin(fabs(rise) / (2 * bend), 2) : 1, rise);
}

static wj_bearing refine(const wj_bearing_search *search, const wj_complex *echo, int point)
{
    // In space the two coordinates sway each other, so it takes several passes at each step.
    const int passes = search->dimensions == 3 ? 4 : 1;
    double at[2];
    grid_point(search, point, at);
    for (int pass = 0; pass < REFINEMENTS * passes; pass++)
        for (int axis = 0; axis < 2 && search->sizes[axis] > 1; axis++)
            climb(search, echo, at, axis, ldexp(search->steps[axis], -1 - pass / passes));

    // Noise can put the peak a little past the array's end, where there is no direction.
    wj_place wave = wave_at(search, at);
    wave = plus((wj_place){0}, 1 / fmax(1, sqrt(wj_dot(wave, wave))), wave);
    const wj_place direction = search->dimensions == 3 ? wave
                                                       : plus(wave, sqrt(fmax(0, 1 - wj_dot(wave, wave))),
                                                              search->axes[search->dimensions]);
    return (wj_bearing){direction, fit_of(search->antennas, echo, wave)};
}

// Fills in the grid's powers, and returns the greatest.
static float sweep(const wj_bearing_search *search, const wj_complex *echo)
{
    const uint32_t count = search->antennas->count;
    const double reach = 1 + hypot(search->steps[0], search->steps[1]) / 2;
    float most = 0;
    for (int point = 0; point < search->sizes[0] * search->sizes[1]; point++) {
        double at[2];
        grid_point(search, point, at);
        const bool is_direction = search->dimensions == 3 || at[0] * at[0] + at[1] * at[1] <= reach * reach;
        wj_complex sum = {0, 0};
        for (uint32_t i = 0; is_direction && i < count; i++) {
            const wj_complex term = wj_turned(echo[i], search->steering[(size_t)point * count + i]);
            sum = (wj_complex){sum.re + term.re, sum.im + term.im};
        }
        search->powers[point] = sum.re * sum.re + sum.im * sum.im;
        most = search->powers[point] > most ? search->powers[point] : most;
    }
    return most;
}

static bool is_peak(const wj_bearing_search *search, int point)
{
    const int width = search->sizes[0], column = point % width;
    const float *power = &search->powers[point];
    return !(column > 0 && power[-1] > *power) && !(column + 1 < width && power[1] > *power) &&
           !(point >= width && power[-width] > *power) &&
           !(point / width + 1 < search->sizes[1] && power[width] > *power);
}

wj_bearing wj_bearing_find(const wj_bearing_search *search, const wj_complex *echo)
{
    const float least = worth_refining * sweep(search, echo);
    const wj_place ahead = search->dimensions == 3 ? (wj_place){1, 0, 0} : search->axes[search->dimensions];
    wj_bearing best = {ahead, 0};
    double best_score = -INFINITY;
    for (int point = 0; point < search->sizes[0] * search->sizes[1]; point++) {
        if (!(search->powers[point] > least && is_peak(search, point)))
            continue;
        const wj_bearing found = refine(search, echo, point);
        // Where +x lies in the array, the direction nearest to its front is taken.
        const double nearness = ahead.x > 0.01 ? found.direction.x : wj_dot(found.direction, ahead);
        const double score = found.fit + sideways_penalty * nearness;
        if (score > best_score) {
            best = found;
            best_score = score;
        }
    }
    return best;
}
