// Each round picks the image's bright points, estimates from them where the antenna was, and draws the image
// again. The new track is kept only if the image is sharper. The rounds go from short means of the points'
// samples, which can follow a large error, to long ones, which shut out more clutter.
#include "plugins/radar/sar/autofocus.h"

#include "plugins/radar/sar/motion.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_PULSES = 16, MOST_DRAWS = 32, MOST_SWEEPS = 3, USUAL_PATCHES = 1 << 14, JITTER = 0 };

// Factors of the sharpness, which goes as the fourth power of a peak.
static const double worth_keeping = 1.002, worth_repeating = 1.1, worth_showing = 1.05;
static const double luck = 15;             // over the pulses: what a fit to the clutter may add to that
static const double faintest_point = 1e-3; // of the peak's power
static const double least_step = 0.03;     // radians RMS

static const double least_coherence = 50; // what adding a point's samples gains over their noise
// The length of the sum of a focused point's smoothed samples, over the sum of their lengths: 0.2 radians
// RMS.
static const double least_alignment = 0.98;
static const double least_presence = 0.3; // the shortest of those samples, over their mean length

typedef struct quality {
    double sharpness, peak;
} quality;

typedef struct outcome {
    bool is_untold, is_focused;
    double gain_db, correction_m; // 0 if the image was left as it was
} outcome;

struct wj_autofocus {
    wj_sar_survey survey;
    wj_sar_sampling sampling;
    wj_sar_echo *echoes;           // local
    wj_sar_patch *patches, *peaks; // host, like the rest
    wj_complex *samples, *profile;
    double cell_m;               // the resolution in range
    wj_sar_pulse *given, *track; // as it came, and the best so far; the oldest pulse is first
    wj_vector *shifts;
    wj_sway_fit *sway;
    wj_jitter_sums *jitter;
    wj_sightings seen;
    quality best;
    unsigned draws;
    bool is_best_drawn, has_warned;
    outcome latest;
    bool has_warned_of_blur;
};

static size_t patch_count(const wj_autofocus *self)
{
    return (size_t)self->survey.across * self->survey.down;
}

wj_status wj_autofocus_create(wj_node *node, wj_aperture *aperture)
{
    const wj_sar_setup *setup = node->setup;
    const wj_sar_grid *grid = &setup->grid;
    const size_t slots = setup->history;
    wj_autofocus *self = aperture->autofocus = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    const uint32_t side = (uint32_t)ceil(sqrt((double)grid->width * grid->height / USUAL_PATCHES));
    self->survey = (wj_sar_survey){aperture->sum,
                                   grid->width,
                                   grid->height,
                                   side,
                                   (grid->width - 1) / side + 1,
                                   (grid->height - 1) / side + 1};
    self->survey.patches = wj_allocate(node, WJ_MEMORY_LOCAL, patch_count(self), sizeof *self->patches);
    self->patches = wj_allocate(node, WJ_MEMORY_HOST, patch_count(self), sizeof *self->patches);
    self->peaks = wj_allocate(node, WJ_MEMORY_HOST, patch_count(self), sizeof *self->peaks);
    self->echoes = wj_allocate(node, WJ_MEMORY_LOCAL, slots, sizeof *self->echoes);
    self->sampling = (wj_sar_sampling){aperture->profiles, self->echoes, slots, .bins = grid->bins,
                                       .turns_per_m = grid->turns_per_m};
    self->sampling.samples =
        wj_allocate(node, WJ_MEMORY_LOCAL, slots, sizeof(wj_complex[WJ_SAR_MOST_POINTS]));
    self->samples = wj_allocate(node, WJ_MEMORY_HOST, slots, sizeof(wj_complex[WJ_SAR_MOST_POINTS]));
    self->profile = wj_allocate(node, WJ_MEMORY_HOST, grid->bins, sizeof *self->profile);
    self->given = wj_allocate(node, WJ_MEMORY_HOST, slots, sizeof *self->given);
    self->track = wj_allocate(node, WJ_MEMORY_HOST, slots, sizeof *self->track);
    self->shifts = wj_allocate(node, WJ_MEMORY_HOST, slots, sizeof *self->shifts);
    self->jitter = wj_allocate(node, WJ_MEMORY_HOST, slots, sizeof *self->jitter);
    self->sway = wj_sway_create(node);
    const wj_shape *in = node->in_shape;
    self->seen =
        (wj_sightings){.points = self->sampling.points,
                       .track = self->track,
                       .samples = self->samples,
                       .radians_per_m = 4 * M_PI * (in->carrier_hz + in->center_offset_hz) / in->wave_speed,
                       .scratch = wj_allocate(node, WJ_MEMORY_HOST, slots + 1, sizeof(double complex[2]))};
    return node->error->status;
}

static wj_sar_pulse *position_of(const wj_aperture *aperture, size_t pulse)
{
    const wj_sar_sampling *ring = &aperture->autofocus->sampling;
    return &aperture->echoes[(ring->first + pulse) % ring->slots].pulse;
}

static void lay_track(const wj_aperture *aperture, const wj_sar_pulse *track)
{
    for (size_t p = 0; p < aperture->autofocus->seen.pulses; p++)
        *position_of(aperture, p) = track[p];
}

static wj_status draw_and_judge(wj_node *node, wj_aperture *aperture, quality *found)
{
    wj_autofocus *self = aperture->autofocus;
    self->draws++;
    WJ_TRY(wj_aperture_redraw(node, aperture));
    WJ_TRY(aperture->arithmetic->survey(node, &self->survey));
    WJ_TRY(node->host->download(node, self->patches, self->survey.patches,
                                patch_count(self) * sizeof *self->patches));
    *found = (quality){0};
    for (const wj_sar_patch *patch = self->patches; patch < self->patches + patch_count(self); patch++)
        *found = (quality){found->sharpness + patch->sharpness, fmax(found->peak, patch->peak)};
    return WJ_OK;
}

static bool outshines_neighbours(const wj_autofocus *self, size_t at)
{
    const size_t across = self->survey.across, x = at % across, y = at / across;
    for (size_t j = y - (y > 0); j <= y + 1 && j < self->survey.down; j++)
        for (size_t i = x - (x > 0); i <= x + 1 && i < across; i++)
            if (self->patches[j * across + i].peak > self->patches[at].peak)
                return false;
    return true;
}

static int brightest_first(const void *a, const void *b)
{
    const double one = ((const wj_sar_patch *)a)->peak, other = ((const wj_sar_patch *)b)->peak;
    return (one < other) - (one > other);
}

// Takes only one at each range, since the others there may be its blur.
static void pick_points(wj_autofocus *self, const wj_sar_grid *grid)
{
    size_t peaks = 0;
    for (size_t at = 0; at < patch_count(self); at++)
        if (self->patches[at].peak > faintest_point * self->best.peak && outshines_neighbours(self, at))
            self->peaks[peaks++] = self->patches[at];
    qsort(self->peaks, peaks, sizeof *self->peaks, brightest_first);

    const wj_sar_pulse middle = self->track[self->seen.pulses / 2];
    double ranges[WJ_SAR_MOST_POINTS];
    uint32_t count = 0;
    for (const wj_sar_patch *peak = self->peaks; peak < self->peaks + peaks && count < WJ_SAR_MOST_POINTS;
         peak++) {
        const wj_sar_point point = {grid->x_start + peak->x * grid->x_step,
                                    grid->y_start + peak->y * grid->y_step, grid->z};
        const wj_vector path = {point.x - middle.x, point.y - middle.y, point.z - middle.z};
        ranges[count] = sqrt(wj_dot(path, path));
        bool is_new = true;
        for (uint32_t k = 0; k < count; k++)
            is_new &= fabs(ranges[k] - ranges[count]) > self->cell_m;
        if (is_new)
            self->sampling.points[count++] = point;
    }
    self->seen.count = self->sampling.count = count;
    self->seen.slack_m = fmax(hypot(grid->x_step, grid->y_step), self->cell_m) / 2;
}

// From the image that was judged last.
static wj_status sight_points(wj_node *node, wj_aperture *aperture)
{
    wj_autofocus *self = aperture->autofocus;
    pick_points(self, &aperture->grid);
    WJ_TRY(
        node->host->upload(node, self->echoes, aperture->echoes, self->seen.pulses * sizeof *self->echoes));
    WJ_TRY(aperture->arithmetic->sample(node, &self->sampling));
    return node->host->download(node, self->samples, self->sampling.samples,
                                self->seen.count * self->seen.pulses * sizeof *self->samples);
}

static bool estimate(wj_autofocus *self, size_t width)
{
    if (!(width == JITTER ? wj_jitter_estimate(self->jitter, &self->seen, self->shifts)
                          : wj_sway_estimate(self->sway, &self->seen, width, self->shifts)))
        return false;
    double squares = 0;
    for (size_t p = 0; p < self->seen.pulses; p++)
        squares += wj_dot(self->shifts[p], self->shifts[p]);
    return isfinite(squares) &&
           sqrt(squares / (double)self->seen.pulses) * fabs(self->seen.radians_per_m) > least_step;
}

// Rounds of one kind, for as long as they gain much.
static wj_status refine(wj_node *node, wj_aperture *aperture, size_t width)
{
    wj_autofocus *self = aperture->autofocus;
    for (double gain = INFINITY;
         gain > worth_repeating && self->draws < MOST_DRAWS && estimate(self, width);) {
        for (size_t p = 0; p < self->seen.pulses; p++) {
            const wj_sar_pulse was = self->track[p];
            const double *shift = self->shifts[p];
            *position_of(aperture, p) =
                (wj_sar_pulse){was.x + shift[0], was.y + shift[1], was.z + shift[2], was.reference_m};
        }
        quality found;
        WJ_TRY(draw_and_judge(node, aperture, &found));
        gain = found.sharpness / self->best.sharpness;
        self->is_best_drawn = gain > worth_keeping;
        if (!self->is_best_drawn)
            break;
        self->best = found;
        for (size_t p = 0; p < self->seen.pulses; p++)
            self->track[p] = *position_of(aperture, p);
        WJ_TRY(sight_points(node, aperture));
    }
    return WJ_OK;
}

// A band of 1 / cell makes neighbouring bins alike by sinc(bin / cell). This holds for any waveform and
// window.
static wj_status measure_cell(wj_node *node, wj_aperture *aperture)
{
    wj_autofocus *self = aperture->autofocus;
    const size_t bins = aperture->grid.bins;
    WJ_TRY(node->host->download(node, self->profile, aperture->profiles + self->seen.pulses / 2 * bins,
                                bins * sizeof *self->profile));
    double complex alike = 0, last = 0;
    double power = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        const double complex value = wj_widen(self->profile[bin]);
        alike += value * conj(last);
        power += wj_power_of(value);
        last = value;
    }
    const double likeness = power > 0 ? cabs(alike) / power : 0;
    self->cell_m = M_PI / sqrt(6 * (1 - likeness)) / fabs(aperture->grid.bins_per_m);
    return WJ_OK;
}

static wj_status search(wj_node *node, wj_aperture *aperture)
{
    wj_autofocus *self = aperture->autofocus;
    WJ_TRY(measure_cell(node, aperture));
    WJ_TRY(sight_points(node, aperture));
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        const double before = self->best.sharpness;
        for (size_t width = 1; width <= self->seen.pulses / 6; width = 2 * width + 1)
            WJ_TRY(refine(node, aperture, width));
        WJ_TRY(refine(node, aperture, JITTER));
        if (self->best.sharpness < worth_repeating * before)
            break;
    }
    return WJ_OK;
}

static void publish(wj_node *node, wj_autofocus *self, outcome latest)
{
    self->latest = latest;
    wj_publish(node->host->readout(node, WJ_SAR_FOCUS_GAIN_DB), latest.gain_db);
    wj_publish(node->host->readout(node, WJ_SAR_CORRECTION_M), latest.correction_m);
}

void wj_autofocus_tell(wj_node *node, wj_autofocus *self)
{
    static const char causes[] = "the track may be too far off to correct, or the grid has no bright point";
    const outcome latest = self->latest;
    self->latest.is_untold = false;
    if (!latest.is_untold)
        return;
    if (self->seen.pulses < FEWEST_PULSES)
        node->host->warn(node, "autofocus needs %d pulses, and the image has %zu", FEWEST_PULSES,
                         self->seen.pulses);
    else if (latest.gain_db > 0 && latest.is_focused)
        node->host->inform(node,
                           "autofocus raised the peak by %.1f dB, and moved the positions by %.3g m RMS",
                           latest.gain_db, latest.correction_m);
    else if (latest.gain_db > 0)
        node->host->warn(
            node, "autofocus raised the peak by %.1f dB, but it is still blurred and may be out of place; %s",
            latest.gain_db, causes);
    else if (latest.is_focused)
        node->host->inform(node, "autofocus changed nothing, since the image is in focus");
    else
        node->host->warn(node, "autofocus changed nothing, though the peak is blurred; %s", causes);
}

static double correction_m(const wj_autofocus *self)
{
    double squares = 0;
    for (size_t p = 0; p < self->seen.pulses; p++) {
        const wj_sar_pulse from = self->given[p], to = self->track[p];
        const wj_vector shift = {to.x - from.x, to.y - from.y, to.z - from.z};
        squares += wj_dot(shift, shift);
    }
    return sqrt(squares / (double)self->seen.pulses);
}

// Noise too has bright spots, which a fit can sharpen. But their samples do not add up as a scatterer's do.
static bool has_scatterer(const wj_autofocus *self)
{
    const size_t pulses = self->seen.pulses;
    for (const wj_complex *samples = self->samples; samples < self->samples + self->seen.count * pulses;
         samples += pulses) {
        double complex sum = 0;
        double power = 0;
        for (size_t p = 0; p < pulses; p++) {
            sum += wj_widen(samples[p]);
            power += wj_power_of(wj_widen(samples[p]));
        }
        if (wj_power_of(sum) > power * fmin(least_coherence, 0.5 * (double)pulses))
            return true;
    }
    return false;
}

// Whether the brightest point keeps its phase along the aperture. Smoothing shuts out noise and its
// neighbours.
static bool is_peak_focused(const wj_autofocus *self)
{
    if (self->seen.count == 0)
        return false;
    const double complex *values = wj_sightings_smooth(&self->seen, 0, self->seen.pulses / 32 | 1);
    double complex sum = 0;
    double lengths = 0;
    for (size_t p = 0; p < self->seen.pulses; p++) {
        sum += values[p];
        lengths += cabs(values[p]);
    }
    return cabs(sum) > least_alignment * lengths;
}

// Whether the brightest point is missing from a part of the aperture.
static bool is_peak_partial(const wj_autofocus *self)
{
    const size_t pulses = self->seen.pulses;
    const double complex *values = wj_sightings_smooth(&self->seen, 0, pulses / 32 | 1);
    double shortest = INFINITY, lengths = 0;
    for (size_t p = 0; p < pulses; p++) {
        shortest = fmin(shortest, cabs(values[p]));
        lengths += cabs(values[p]);
    }
    return shortest < least_presence * lengths / (double)pulses;
}

// The phase that the correction adds to the brightest point in one pulse.
static double added_phase(const wj_autofocus *self, size_t pulse)
{
    const wj_sar_pulse from = self->given[pulse], to = self->track[pulse];
    wj_vector look;
    wj_sightings_look(&self->seen, 0, pulse, look);
    return self->seen.radians_per_m * wj_dot(look, (wj_vector){to.x - from.x, to.y - from.y, to.z - from.z});
}

// Where the phase turns steeply from pulse to pulse, the fit can slip by a whole turn. Each stretch of the
// aperture then gives a sharp image, but in a place of its own.
static bool has_slipped(const wj_autofocus *self)
{
    const size_t lag = self->seen.pulses / 64 + 1;
    double lowest = 0, highest = 0;
    for (size_t p = lag; p < self->seen.pulses; p++) {
        const double turn = (added_phase(self, p) - added_phase(self, p - lag)) / (double)lag;
        lowest = fmin(lowest, turn);
        highest = fmax(highest, turn);
    }
    return highest - lowest > M_PI && is_peak_partial(self);
}

static wj_status focus(wj_node *node, wj_aperture *aperture)
{
    wj_autofocus *self = aperture->autofocus;
    WJ_TRY(draw_and_judge(node, aperture, &self->best));
    const quality first = self->best;
    self->is_best_drawn = true;
    if (self->seen.pulses >= FEWEST_PULSES && first.sharpness > 0 && isfinite(first.sharpness))
        WJ_TRY(search(node, aperture));
    const bool is_sharper =
        self->best.sharpness > (worth_showing + luck / (double)self->seen.pulses) * first.sharpness &&
        self->best.peak > first.peak && has_scatterer(self);
    const bool is_lost = is_sharper && has_slipped(self), is_better = is_sharper && !is_lost;
    const bool is_focused = !is_lost && is_peak_focused(self) && !(is_better && is_peak_partial(self));
    lay_track(aperture, is_better ? self->track : self->given);
    if (self->draws > 1 && !(is_better && self->is_best_drawn))
        WJ_TRY(wj_aperture_redraw(node, aperture));
    publish(node, self,
            (outcome){true, is_focused, is_better ? 10 * log10(self->best.peak / first.peak) : 0,
                      is_better ? correction_m(self) : 0});
    // Live, the user cannot wait for the end of the input to hear of it.
    if (!node->offline && is_sharper && !is_focused && !self->has_warned_of_blur) {
        self->has_warned_of_blur = true;
        wj_autofocus_tell(node, self);
    }
    return WJ_OK;
}

wj_status wj_autofocus_run(wj_node *node, wj_aperture *aperture)
{
    const wj_sar_setup *setup = node->setup;
    wj_autofocus *self = aperture->autofocus;
    if (aperture->taken > setup->history && !setup->slides) {
        if (!self->has_warned)
            node->host->warn(node,
                             "this image is not autofocused, since it has %" PRIu64 " pulses and %" PRIu64
                             " are kept; raise 'history', or give an 'aperture'",
                             aperture->taken, setup->history);
        self->has_warned = true;
        publish(node, self, (outcome){0});
        return WJ_OK;
    }
    const size_t pulses = aperture->taken < setup->history ? aperture->taken : setup->history;
    self->seen.pulses = self->sampling.pulses = pulses;
    self->sampling.first = (aperture->taken - pulses) % setup->history;
    self->draws = 0;
    self->seen.count = 0;
    for (size_t p = 0; p < pulses; p++)
        self->given[p] = self->track[p] = *position_of(aperture, p);
    const wj_status status = focus(node, aperture);
    lay_track(aperture, self->given);
    return status;
}
