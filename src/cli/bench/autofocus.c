// The sizes and the track of `sar`, with points in the noise, and an antenna that sways by a wavelength.
#include "cli/bench/feeder.h"
#include "dsp/random.h"
#include "dsp/widen.h"

#include <stdlib.h>

enum { BINS = 4096, POINTS = 200, ECHO_BINS = 48, FULL_PULSES = 1024 };
static const double light_speed = 299792458, carrier_hz = 9.6e9, range_start_m = 9918, bin_m = 0.04;
static const double scene_m = 100, track_m = 7071, pulse_step_m = 500.0 / FULL_PULSES, cell_m = 0.3;
static const double least_db = 20; // so the points are within 0.9 dB

typedef struct scene {
    size_t side, pulses;
    wj_complex *profiles, *image;
} scene;

static size_t pixel_of(const scene *self, size_t point)
{
    return wj_scramble(point) % (self->side * self->side);
}

// From where the antenna really was. The sway has no constant or linear part, and shrinks with the aperture.
static double range_of(const scene *self, size_t point, size_t pulse)
{
    const size_t column = pixel_of(self, point) % self->side, row = pixel_of(self, point) / self->side;
    const double step_m = scene_m / (double)self->side, pulses = (double)self->pulses;
    const double turn = 2 * M_PI * ((double)pulse + 0.5) / pulses;
    const double sway_m = M_SQRT2 * light_speed / carrier_hz * pulses / FULL_PULSES;
    const double x = -track_m + sway_m * cos(3 * turn), z = track_m + sway_m * cos(2 * turn);
    const double y = ((double)pulse - pulses / 2) * pulse_step_m + sway_m * cos(turn);
    return hypot(hypot((double)column * step_m - scene_m / 2 - x, (double)row * step_m - scene_m / 2 - y), z);
}

static double complex phase_of(double range_m)
{
    return cexp(4 * M_PI * I * carrier_hz * range_m / light_speed);
}

static void add_echo(wj_complex *profile, double range_m, double level)
{
    const size_t first = (size_t)((range_m - range_start_m) / bin_m) - ECHO_BINS / 2;
    const double complex echo = level * conj(phase_of(range_m));
    for (size_t bin = first; bin < first + ECHO_BINS; bin++) {
        const double cells = (range_start_m + (double)bin * bin_m - range_m) / cell_m,
                     shape = exp(-M_PI * cells * cells);
        profile[bin].re += (float)(shape * creal(echo));
        profile[bin].im += (float)(shape * cimag(echo));
    }
}

static void make_profiles(const scene *self)
{
    for (size_t i = 0; i < self->pulses * BINS; i++)
        self->profiles[i] = (wj_complex){wj_random(1, i), wj_random(2, i)};
    for (size_t pulse = 0; pulse < self->pulses; pulse++)
        for (size_t point = 0; point < POINTS; point++)
            add_echo(self->profiles + pulse * BINS, range_of(self, point, pulse),
                     10 / sqrt(1 + (double)point));
}

// The points' magnitudes, against those from the true track.
static wj_accuracy measure_accuracy(const scene *self)
{
    wj_accuracy accuracy = {0};
    for (size_t point = 0; point < POINTS; point++) {
        double complex sum = 0;
        for (size_t pulse = 0; pulse < self->pulses; pulse++) {
            const double range_m = range_of(self, point, pulse), position = (range_m - range_start_m) / bin_m;
            const wj_complex *bin = self->profiles + pulse * BINS + (size_t)position;
            const double part = position - floor(position);
            sum += ((1 - part) * wj_widen(bin[0]) + part * wj_widen(bin[1])) * phase_of(range_m);
        }
        const wj_complex pixel = self->image[pixel_of(self, point)];
        wj_accuracy_add(&accuracy, hypotf(pixel.re, pixel.im), cabs(sum) / (double)self->pulses);
    }
    return accuracy;
}

static wj_status run(const scene *self, wj_engine *engine, json_t *report, wj_error *error)
{
    char axis[128], nodes[512];
    snprintf(axis, sizeof axis, "{start: %g, step: %.17g, count: %zu}", -scene_m / 2,
             scene_m / (double)self->side, self->side);
    snprintf(nodes, sizeof nodes,
             "image: {plugin: sar, autofocus: true, x: %s, y: %s, repeat: true,"
             " rail: {start: [%g, %.17g, %g], step: [0, %.17g, 0], count: %zu}},",
             axis, axis, -track_m, -(double)self->pulses / 2 * pulse_step_m, track_m, pulse_step_m,
             self->pulses);
    const wj_shape shape = {.element = WJ_COMPLEX64,
                            .rank = 1,
                            .axes = {{"range", "m", range_start_m, bin_m, BINS}},
                            .carrier_hz = carrier_hz,
                            .wave_speed = light_speed};
    const wj_frame_job job = {nodes, shape, self->profiles, self->pulses, self->image};
    double seconds = 0;
    make_profiles(self);
    WJ_TRY(wj_time_frame_job(engine, &job, engine->backend->is_device, &seconds, error));
    WJ_TRY(wj_bench_judge(measure_accuracy(self), least_db, "error_db", report, error));
    return wj_bench_note(report, "seconds", seconds, error);
}

wj_status wj_bench_sar_autofocus(const wj_options *options, wj_engine *engine, json_t *report,
                                 wj_error *error)
{
    scene self = options->small ? (scene){101, 101}
                 : options->odd ? (scene){2037, 1021}
                                : (scene){2048, FULL_PULSES};
    self.profiles = calloc(self.pulses * BINS, sizeof(wj_complex));
    self.image = calloc(self.side * self.side, sizeof(wj_complex));
    const wj_status status =
        self.profiles && self.image ? run(&self, engine, report, error) : wj_out_of_memory(error);
    free(self.profiles);
    free(self.image);
    return status;
}
