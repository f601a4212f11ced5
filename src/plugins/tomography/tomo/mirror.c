// All columns are tried on blurred lines, and the best is refined on sharper ones. Only whole and half
// columns are tried: between them, interpolation would take off noise, and so seem to match better.
#include "plugins/tomography/tomo/mirror.h"

#include "base/message.h"

#include <stdlib.h>
#include <string.h>

enum { COARSE_COLUMNS = 128, MOST_BLUR = 16, COMPARED_VIEWS = 48, LEAST_OVERLAP = 4 };

static const double worst_match = 0.5; // unrelated lines give 1
static const double least_deviations = 5;
// Of the variance of the whole. It is added to each mismatch, so that air does not match air.
static const double least_detail = 1e-3;

// The lines as they are compared.
typedef struct level {
    wj_sinogram lines;
    size_t blur; // in columns
    double variance;
    long lowest, highest; // of twice the centre
} level;

typedef struct match {
    double center, mismatch, doubt;
} match;

typedef struct moments {
    double count, a, b, aa, bb, ab;
} moments;

static size_t view_floats(const wj_sinogram *self)
{
    return self->lines * self->columns;
}

static float middle_of(float a, float b, float c)
{
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

// A bad pixel is in every view, and would match itself.
static void remove_spikes(const wj_sinogram *self)
{
    for (float *line = self->values; line < self->values + self->views * view_floats(self);
         line += self->columns) {
        float before = line[0];
        for (size_t i = 1; i + 1 < self->columns; i++) {
            const float own = line[i];
            line[i] = middle_of(before, own, line[i + 1]);
            before = own;
        }
    }
}

// The straight line through `count` views from `first` on, at another angle.
static void extend(const wj_sinogram *from, size_t first, size_t count, double angle, float *view)
{
    double mean = 0, spread = 1e-12;
    for (size_t v = first; v < first + count; v++)
        mean += from->angles[v] / (double)count;
    for (size_t v = first; v < first + count; v++)
        spread += (from->angles[v] - mean) * (from->angles[v] - mean);
    memset(view, 0, view_floats(from) * sizeof *view);
    for (size_t v = first; v < first + count; v++) {
        const float weight = (float)(1 / (double)count + (from->angles[v] - mean) * (angle - mean) / spread);
        for (size_t i = 0; i < view_floats(from); i++)
            view[i] += weight * from->values[v * view_floats(from) + i];
    }
}

// Makes two opposite views, each from `count` at one end of the scan. Both reach equally far, so that most of
// their errors are the same.
static void join_ends(const wj_sinogram *from, size_t count, wj_sinogram *to)
{
    const double start = (from->angles[from->views - 1] - M_PI) / 2;
    extend(from, 0, count, start, to->values);
    extend(from, from->views - count, count, start + M_PI, to->values + view_floats(from));
}

// A mean over `half` columns to either side, or as many as there are on both.
static void blur_line(float *line, size_t columns, size_t half, double *before)
{
    before[0] = 0;
    for (size_t i = 0; i < columns; i++)
        before[i + 1] = before[i] + line[i];
    for (size_t i = 0; i < columns; i++) {
        const size_t room = i < columns - 1 - i ? i : columns - 1 - i, reach = room < half ? room : half;
        line[i] = (float)((before[i + reach + 1] - before[i - reach]) / (double)(2 * reach + 1));
    }
}

static void blur_level(level *self, size_t blur, double *scratch)
{
    const wj_sinogram *lines = &self->lines;
    const size_t floats = lines->views * view_floats(lines);
    for (size_t at = 0; at < floats; at += lines->columns)
        for (size_t pass = 0; pass < 2; pass++)
            blur_line(lines->values + at, lines->columns, (blur + pass) / 2, scratch);
    double sum = 0, squares = 0;
    for (size_t at = 0; at < floats; at++) {
        sum += lines->values[at];
        squares += (double)lines->values[at] * lines->values[at];
    }
    self->blur = blur;
    self->variance = (squares - sum * sum / (double)floats) / (double)floats;
}

// Gives the view at or before an angle, starting from the last one found, and how far it is to the next.
static float seek(const wj_sinogram *self, double angle, size_t *view)
{
    if (self->is_whole_turn)
        angle -= 2 * M_PI * floor(angle / (2 * M_PI));
    while (*view > 0 && self->angles[*view] > angle)
        --*view;
    while (*view + 2 < self->views && self->angles[*view + 1] <= angle)
        ++*view;
    const double gap = self->angles[*view + 1] - self->angles[*view];
    return gap > 0 ? (float)((angle - self->angles[*view]) / gap) : 0;
}

// Adds the rays of two columns. Those of the second are seen `turn` later.
static void compare_columns(const wj_sinogram *self, size_t one, size_t other, double turn, moments *sums)
{
    const double room = self->is_whole_turn ? 2 * M_PI : self->angles[self->views - 1] - turn;
    const size_t count = self->views < COMPARED_VIEWS ? self->views - 1 : COMPARED_VIEWS,
                 step = view_floats(self);
    size_t views[2] = {0, 0};
    for (size_t j = 0; j < count && room >= 0; j++) {
        const double angle = room * ((double)j + 0.5) / (double)count;
        const float parts[2] = {seek(self, angle, &views[0]), seek(self, angle + turn, &views[1])};
        for (size_t at = 0; at < step; at += self->columns) {
            const float *p = self->values + views[0] * step + at + one,
                        *q = self->values + views[1] * step + at + other;
            const double a = p[0] + parts[0] * (p[step] - p[0]), b = q[0] + parts[1] * (q[step] - q[0]);
            *sums = (moments){sums->count + 1,  sums->a + a,      sums->b + b,
                              sums->aa + a * a, sums->bb + b * b, sums->ab + a * b};
        }
    }
}

static moments compare_at(const level *self, long twice_center)
{
    const wj_sinogram *lines = &self->lines;
    const long last = (long)lines->columns - 1, first = twice_center > last ? twice_center - last : 0;
    moments sums = {0};
    for (long column = first; column <= twice_center - first; column += (long)(self->blur + 1) / 2) {
        const double fan = atan(((double)column - 0.5 * (double)twice_center) * lines->tangent_per_pixel);
        compare_columns(lines, (size_t)column, (size_t)(twice_center - column), M_PI - 2 * fan, &sums);
    }
    return sums;
}

// The variance of the differences between opposite rays, over that of the rays.
static double mismatch_at(const level *self, long twice_center)
{
    const moments sums = compare_at(self, twice_center);
    const double both = sums.aa + sums.bb - (sums.a * sums.a + sums.b * sums.b) / sums.count;
    const double alike = 2 * (sums.ab - sums.a * sums.b / sums.count);
    return self->variance > 0 && sums.count > 0
               ? 1 - alike / (both + least_detail * self->variance * sums.count)
               : 1;
}

// Tries twice the centre from `low` to `high`, and lays a parabola through the best and its neighbours.
static match search(const level *self, long low, long high)
{
    const long step = (long)self->blur;
    long best = -1;
    double least = INFINITY;
    for (long at = low > self->lowest ? low : self->lowest; at <= high && at <= self->highest; at += step) {
        const double mismatch = mismatch_at(self, at);
        best = mismatch < least ? at : best;
        least = fmin(least, mismatch);
    }
    if (best < 0)
        return (match){NAN, INFINITY, INFINITY};
    const double before = mismatch_at(self, best - step), after = mismatch_at(self, best + step);
    const double bend = before + after - 2 * least;
    if (!(before >= least && after >= least && bend > 0))
        return (match){0.5 * (double)best, least, INFINITY};
    const double shift = (before - after) / (2 * bend), lowest = fmax(least - bend * shift * shift / 2, 0);
    // The square of the error goes as this: blur leaves fewer columns that are independent.
    return (match){0.5 * ((double)best + shift * (double)step), lowest, lowest / bend * pow((double)step, 3)};
}

// By Fisher's test of a correlation. After the median and the blur, about one ray in three is independent.
static bool beats_chance(const level *self, match found)
{
    const double rays = compare_at(self, lround(2 * found.center)).count;
    return atanh(fmin(1 - found.mismatch, 1)) * sqrt(rays / 3) > least_deviations;
}

static void fill_level(level *self, const wj_sinogram *from, size_t seam_views, size_t blur, double *scratch)
{
    if (seam_views > 0)
        join_ends(from, seam_views, &self->lines);
    else
        memcpy(self->lines.values, from->values, from->views * view_floats(from) * sizeof *from->values);
    blur_level(self, blur, scratch);
}

// More blur, and more views at a seam, lessen the noise but also the detail. The surest of all those matches
// counts.
static double find(level *self, const wj_sinogram *from, bool has_seam, double *scratch)
{
    const size_t coarse = (from->columns - 1) / COARSE_COLUMNS + 1, fewest = has_seam ? 2 : 0;
    fill_level(self, from, fewest, coarse, scratch);
    const match rough = search(self, self->lowest, self->highest);
    if (!(rough.mismatch < worst_match) || !beats_chance(self, rough))
        return NAN;
    const long around = lround(2 * rough.center), reach = 2 * (long)coarse + 4;
    match best = rough;
    for (size_t blur = 1; blur <= MOST_BLUR && blur <= 2 * coarse; blur *= 2)
        for (size_t views = fewest;
             views == fewest || (has_seam && views <= WJ_SEAM_VIEWS && views <= from->views / 2);
             views += views + !views) {
            fill_level(self, from, views, blur, scratch);
            const match fine = search(self, around - reach, around + reach);
            best = fine.doubt < best.doubt ? fine : best;
        }
    return isfinite(best.doubt) ? best.center : (double)NAN;
}

wj_status wj_mirror_find(const wj_sinogram *sinogram, bool has_seam, double *center, wj_error *error)
{
    double ends[2] = {0, M_PI};
    // Only a whole turn can have its axis near an edge.
    const long margin = sinogram->is_whole_turn ? LEAST_OVERLAP : (long)sinogram->columns / 4;
    level self = {*sinogram, .lowest = margin, .highest = 2 * ((long)sinogram->columns - 1) - margin};
    if (has_seam) {
        self.lines.views = 2;
        self.lines.angles = ends;
    }
    self.lines.values = calloc(self.lines.views, view_floats(sinogram) * sizeof(float));
    double *scratch = calloc(sinogram->columns + 1, sizeof *scratch);
    const bool has_room = self.lines.values && scratch;
    if (has_room) {
        remove_spikes(sinogram);
        *center = find(&self, sinogram, has_seam, scratch);
    }
    free(self.lines.values);
    free(scratch);
    return has_room ? WJ_OK : wj_out_of_memory(error);
}
