#include "plugins/radar/range/peaks.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_NOISE_CELLS = 16 }; // a shorter profile may be all echoes

static const double least_snr_db = 11, sidelobe_margin_db = 6, shoulder_margin_db = 3;
// In cells: the least error of a peak, and what an equally strong one adds from less than `crowded` away.
static const double least_error = 0.03, crowded_error = 0.3, crowded = 3;

static double power_of(wj_complex value)
{
    return (double)value.re * value.re + (double)value.im * value.im + 1e-60;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The mean power of Gaussian noise that has the profile's lower quartile. Bins past half the sample rate are
// zero, and do not count.
static double noise_db(const wj_complex *profile, const wj_axis *axis, double cell_m, double *powers)
{
    const size_t stride = (size_t)fmin(fmax(cell_m / axis->step / 2, 1), (double)axis->count);
    size_t count = 0;
    for (size_t i = 0; i < axis->count; i += stride)
        if ((profile[i].re != 0 || profile[i].im != 0) && isfinite(power_of(profile[i])))
            powers[count++] = power_of(profile[i]);
    if (count == 0 || (double)(count * stride) * axis->step < FEWEST_NOISE_CELLS * cell_m)
        return -INFINITY;
    qsort(powers, count, sizeof *powers, ascending);
    return 10 * log10(powers[count / 4] / -log(0.75));
}

// A bound on a window's sidelobes, as a share of their peak, so many cells from it.
static double sidelobe(wj_window window, double cells)
{
    const double x = fmax(cells, window == WJ_WINDOW_NONE ? 1.4 : 2);
    const double shares[] = {[WJ_WINDOW_NONE] = 1,
                             [WJ_WINDOW_HANN] = 1 / (x * x - 1),
                             [WJ_WINDOW_HAMMING] = 0.15,
                             [WJ_WINDOW_BLACKMAN] = 0.43 / (x * x)};
    return shares[window] / (M_PI * x);
}

// An echo that has merged with a stronger one is only a shoulder, and no peak, but it still has sidelobes.
static bool is_beside_shoulder(const wj_complex *profile, const wj_axis *axis, size_t bin, double cell_m,
                               wj_window window)
{
    enum { NEAREST = 2, FARTHEST = 5, STEPS_PER_CELL = 4 };
    const double most = power_of(profile[bin]) / pow(10, shoulder_margin_db / 10);
    for (int step = NEAREST * STEPS_PER_CELL; step <= FARTHEST * STEPS_PER_CELL; step++) {
        const size_t away = (size_t)ceil(step * cell_m / STEPS_PER_CELL / axis->step);
        const double share = sidelobe(window, (double)away * axis->step / cell_m);
        const double beside = fmax(away <= bin ? power_of(profile[bin - away]) : 0,
                                   away < axis->count - bin ? power_of(profile[bin + away]) : 0);
        if (beside * share * share > most)
            return true;
    }
    return false;
}

static void keep_peak(wj_ramp_peaks *self, wj_peak found)
{
    int at = self->count < WJ_MOST_PEAKS ? self->count++ : WJ_MOST_PEAKS;
    for (; at > 0 && self->peaks[at - 1].level_db < found.level_db; at--)
        if (at < WJ_MOST_PEAKS)
            self->peaks[at] = self->peaks[at - 1];
    if (at < WJ_MOST_PEAKS)
        self->peaks[at] = found;
}

static void drop_sidelobes(wj_ramp_peaks *self, wj_window window, double noise)
{
    int kept = 0;
    for (const wj_peak *peak = self->peaks; peak < self->peaks + self->count; peak++) {
        double sidelobes = 0;
        for (const wj_peak *above = self->peaks; above < self->peaks + kept; above++)
            sidelobes += pow(10, above->level_db / 20) *
                         sidelobe(window, fabs(peak->range_m - above->range_m) / self->cell_m);
        if (pow(10, (peak->level_db - sidelobe_margin_db) / 20) > sidelobes + noise)
            self->peaks[kept++] = *peak;
    }
    self->count = kept;
}

static void judge_errors(wj_ramp_peaks *self, double floor_db)
{
    for (wj_peak *peak = self->peaks; peak < self->peaks + self->count; peak++) {
        double cells = least_error + pow(10, (floor_db - peak->level_db) / 20);
        for (const wj_peak *other = self->peaks; other < self->peaks + self->count; other++)
            if (other != peak && fabs(other->range_m - peak->range_m) < crowded * self->cell_m)
                cells += crowded_error * fmin(1, pow(10, (other->level_db - peak->level_db) / 20));
        peak->error_m = cells * self->cell_m;
    }
}

// Each is placed between the bins by a parabola through three levels.
void wj_peaks_find(wj_ramp_peaks *ramp, const wj_complex *profile, const wj_axis *axis, wj_window window,
                   double *scratch)
{
    const double floor_db = noise_db(profile, axis, ramp->cell_m, scratch);
    const double least = pow(10, (floor_db + least_snr_db) / 10);
    ramp->count = 0;
    for (size_t i = 1; i + 1 < axis->count; i++) {
        const double before = power_of(profile[i - 1]), here = power_of(profile[i]),
                     after = power_of(profile[i + 1]);
        if (!(here > least && here > before && here >= after && isfinite(here)) ||
            is_beside_shoulder(profile, axis, i, ramp->cell_m, window))
            continue;
        const double left = 10 * log10(before / here), right = 10 * log10(after / here);
        const double shift = (left - right) / (2 * (left + right));
        keep_peak(ramp, (wj_peak){.range_m = axis->start + ((double)i + shift) * axis->step,
                                  .level_db = 10 * log10(here) - (left - right) * shift / 4,
                                  .before = WJ_NO_PEAK,
                                  .after = WJ_NO_PEAK});
    }
    drop_sidelobes(ramp, window, pow(10, floor_db / 20));
    judge_errors(ramp, floor_db);
}

static int nearest(const wj_ramp_peaks *ramp, const wj_peak *to, double within_m)
{
    int found = WJ_NO_PEAK;
    for (int i = 0; i < ramp->count; i++) {
        const double distance_m = fabs(ramp->peaks[i].range_m - to->range_m);
        if (distance_m < within_m && fabs(ramp->peaks[i].level_db - to->level_db) <= WJ_PEAK_MISMATCH_DB) {
            within_m = distance_m;
            found = i;
        }
    }
    return found;
}

// Two peaks are one echo if each is the other's nearest.
void wj_trails_add(wj_trails *self, const wj_ramp_peaks *ramp, double max_speed_mps)
{
    wj_ramp_peaks *last = &self->ramps[(self->count + WJ_KEPT_TRIANGLES - 1) % WJ_KEPT_TRIANGLES],
                  *now = &self->ramps[self->count++ % WJ_KEPT_TRIANGLES];
    *now = *ramp;
    const double passed_s = now->time_s - last->time_s, within_m = max_speed_mps * passed_s + now->cell_m / 2;
    for (int i = 0; passed_s > 0 && i < now->count; i++) {
        const int before = nearest(last, &now->peaks[i], within_m);
        if (before != WJ_NO_PEAK && nearest(now, &last->peaks[before], within_m) == i) {
            now->peaks[i].before = before;
            last->peaks[before].after = i;
        }
    }
}

static const wj_peak *peak_at(const wj_trails *self, uint64_t triangle, int peak)
{
    return &self->ramps[triangle % WJ_KEPT_TRIANGLES].peaks[peak];
}

// A straight line through the trail, by least squares.
wj_drift wj_trails_drift(const wj_trails *self, uint64_t triangle, int peak)
{
    const double from_s = self->ramps[triangle % WJ_KEPT_TRIANGLES].time_s,
                 from_m = peak_at(self, triangle, peak)->range_m;
    uint64_t at = triangle;
    while (triangle - at < WJ_PEAK_REACH && peak_at(self, at, peak)->before != WJ_NO_PEAK)
        peak = peak_at(self, at--, peak)->before;
    double n = 0, t = 0, r = 0, tt = 0, tr = 0, rr = 0, expected = 0;
    for (; peak != WJ_NO_PEAK; peak = peak_at(self, at++, peak)->after) {
        const wj_peak *seen = peak_at(self, at, peak);
        const double time_s = self->ramps[at % WJ_KEPT_TRIANGLES].time_s - from_s,
                     moved_m = seen->range_m - from_m;
        n++;
        t += time_s;
        r += moved_m;
        tt += time_s * time_s;
        tr += time_s * moved_m;
        rr += moved_m * moved_m;
        expected += seen->error_m * seen->error_m;
    }
    if (n < 2)
        return (wj_drift){0, INFINITY, 1, at == self->count};
    const double span = tt - t * t / n, slope = (tr - t * r / n) / span;
    const double scatter = (rr - r * r / n - slope * slope * span) / fmax(n - 2, 1);
    return (wj_drift){slope, sqrt(fmax(scatter, expected / n) / span), (int)n, at == self->count};
}
