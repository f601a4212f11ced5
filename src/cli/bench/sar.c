// X-band backprojection of a 100 m scene, seen from 10 km at 45 degrees.
#include "base/message.h"
#include "cli/bench/feeder.h"
#include "dsp/random.h"

#include <complex.h>
#include <stdlib.h>

enum { LEAST_DB = 70, CHECKED_PIXELS = 1024, BINS = 4096 };

static const double scene_m = 100, aperture_m = 500, standoff_m = 7071, carrier_hz = 9.6e9,
                    light_speed = 299792458;
static const double range_start_m = 9918, bin_m = 0.04;

typedef struct scene {
    size_t side, pulses;
    wj_complex *profiles, *image;
} scene;

static double complex as_double(wj_complex value)
{
    return value.re + I * (double)value.im;
}

static double complex focus_directly(const scene *self, size_t column, size_t row)
{
    const double x = scene_m * ((double)column / (double)self->side - 0.5),
                 y = scene_m * ((double)row / (double)self->side - 0.5);
    double complex sum = 0;
    for (size_t p = 0; p < self->pulses; p++) {
        const double along = aperture_m * ((double)p / (double)self->pulses - 0.5);
        const double range = hypot(hypot(x + standoff_m, y - along), standoff_m);
        const double position = (range - range_start_m) / bin_m, fraction = position - floor(position);
        const wj_complex *bin = self->profiles + p * BINS + (size_t)position;
        sum += ((1 - fraction) * as_double(bin[0]) + fraction * as_double(bin[1])) *
               cexp(4 * M_PI * I * carrier_hz * range / light_speed);
    }
    return sum / (double)self->pulses;
}

static wj_accuracy measure_accuracy(const scene *self)
{
    wj_accuracy accuracy = {0};
    for (size_t i = 0; i < CHECKED_PIXELS; i++) {
        const size_t at = wj_scramble(i) % (self->side * self->side);
        const double complex expected = focus_directly(self, at % self->side, at / self->side);
        wj_accuracy_add(&accuracy, self->image[at].re, creal(expected));
        wj_accuracy_add(&accuracy, self->image[at].im, cimag(expected));
    }
    return accuracy;
}

static wj_status measure(const scene *self, wj_engine *engine, json_t *report, wj_error *error)
{
    for (size_t i = 0; i < self->pulses * BINS; i++)
        self->profiles[i] = (wj_complex){wj_random(1, i), wj_random(2, i)};
    char axis[128], nodes[512];
    snprintf(axis, sizeof axis, "{start: %g, step: %.17g, count: %zu}", -scene_m / 2,
             scene_m / (double)self->side, self->side);
    snprintf(nodes, sizeof nodes,
             "image: {plugin: sar, x: %s, y: %s, repeat: true,"
             " rail: {start: [%g, %g, %g], step: [0, %.17g, 0], count: %zu}},",
             axis, axis, -standoff_m, -aperture_m / 2, standoff_m, aperture_m / (double)self->pulses,
             self->pulses);
    const wj_shape shape = {.element = WJ_COMPLEX64,
                            .rank = 1,
                            .axes = {{"range", "m", range_start_m, bin_m, BINS}},
                            .carrier_hz = carrier_hz,
                            .wave_speed = light_speed};
    const wj_frame_job job = {nodes, shape, self->profiles, self->pulses, self->image};

    const double updates = (double)(self->side * self->side * self->pulses);
    for (int with_io = 0; with_io <= 1; with_io++) {
        double seconds = 0;
        WJ_TRY(wj_time_frame_job(engine, &job, with_io, &seconds, error));
        WJ_TRY(wj_bench_judge(measure_accuracy(self), LEAST_DB, report, error));
        WJ_TRY(wj_bench_note(report, with_io ? "rate_with_io" : "rate", updates / seconds, error));
    }
    return WJ_OK;
}

wj_status wj_bench_sar(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    scene self = options->small ? (scene){201, 37} : (scene){2048, 1024};
    self.profiles = calloc(self.pulses * BINS, sizeof(wj_complex));
    self.image = calloc(self.side * self.side, sizeof(wj_complex));
    const wj_status status =
        self.profiles && self.image ? measure(&self, engine, report, error) : wj_out_of_memory(error);
    free(self.profiles);
    free(self.image);
    return status;
}
