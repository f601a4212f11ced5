// Backprojection of noise, from a straight track along y: at X band from 10 km, and at C band from the
// scene's edge.
#include "cli/bench/feeder.h"
#include "cli/bench/live.h"
#include "dsp/widen.h"

#include <stdlib.h>

enum { CHECKED_PIXELS = 1024, BINS = 4096 };
static const double light_speed = 299792458;

typedef struct geometry {
    wj_range x, y;
    double track_x, track_z, aperture_m;
    double carrier_hz, range_start_m, bin_m;
    double least_db;
} geometry;

static const geometry far = {{-50, 50}, {-50, 50}, -7071, 7071, 500, 9.6e9, 9918, 0.04, 70};
static const geometry near = {{10, 400}, {-200, 200}, 0, 0, 1024 * 0.0125, 6e9, 0, 0.125, 60};

typedef struct scene {
    const geometry *at;
    size_t side, pulses;
    wj_complex *profiles, *image;
    char nodes[512];
    wj_frame_job job;
} scene;

static double step_of(const scene *self, wj_range axis)
{
    return (axis.max - axis.min) / (double)self->side;
}

static double complex focus_directly(const scene *self, size_t column, size_t row)
{
    const geometry *at = self->at;
    const double x = at->x.min + (double)column * step_of(self, at->x),
                 y = at->y.min + (double)row * step_of(self, at->y);
    double complex sum = 0;
    for (size_t p = 0; p < self->pulses; p++) {
        const double along = at->aperture_m * ((double)p / (double)self->pulses - 0.5);
        const double range = hypot(hypot(x - at->track_x, y - along), at->track_z);
        const double position = (range - at->range_start_m) / at->bin_m,
                     fraction = position - floor(position);
        const wj_complex *bin = self->profiles + p * BINS + (size_t)position;
        sum += ((1 - fraction) * wj_widen(bin[0]) + fraction * wj_widen(bin[1])) *
               cexp(4 * M_PI * I * at->carrier_hz * range / light_speed);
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

static void make_job(scene *self)
{
    const geometry *at = self->at;
    for (size_t i = 0; i < self->pulses * BINS; i++)
        self->profiles[i] = (wj_complex){wj_random(1, i), wj_random(2, i)};
    snprintf(self->nodes, sizeof self->nodes,
             "image: {plugin: sar, x: {start: %g, step: %.17g, count: %zu}, y: {start: %g, step: %.17g, "
             "count: %zu},"
             " repeat: true, rail: {start: [%g, %.17g, %g], step: [0, %.17g, 0], count: %zu}},",
             at->x.min, step_of(self, at->x), self->side, at->y.min, step_of(self, at->y), self->side,
             at->track_x, -at->aperture_m / 2, at->track_z, at->aperture_m / (double)self->pulses,
             self->pulses);
    const wj_shape shape = {.element = WJ_COMPLEX64,
                            .rank = 1,
                            .axes = {{"range", "m", at->range_start_m, at->bin_m, BINS}},
                            .carrier_hz = at->carrier_hz,
                            .wave_speed = light_speed};
    self->job = (wj_frame_job){self->nodes, shape, self->profiles, self->pulses, self->image};
}

static wj_status note_rate(const scene *self, const char *key, const char *accuracy_key, double seconds,
                           json_t *report, wj_error *error)
{
    WJ_TRY(wj_bench_judge(measure_accuracy(self), self->at->least_db, accuracy_key, report, error));
    return wj_bench_note(report, key, (double)(self->side * self->side * self->pulses) / seconds, error);
}

typedef wj_status trial(const scene *self, const wj_options *options, wj_engine *engine, json_t *report,
                        wj_error *error);

// On the CPU there is no bus to cross.
static wj_status run_alone(const scene *self, const wj_options *options, wj_engine *engine, json_t *report,
                           wj_error *error)
{
    (void)options;
    double seconds = 0;
    WJ_TRY(wj_time_frame_job(engine, &self->job, false, &seconds, error));
    WJ_TRY(note_rate(self, "rate", "error_db", seconds, report, error));
    if (engine->backend->is_device)
        WJ_TRY(wj_time_frame_job(engine, &self->job, true, &seconds, error));
    return note_rate(self, "rate_with_io", "error_db", seconds, report, error);
}

static wj_status run_beside_matrix(const scene *self, const wj_options *options, wj_engine *engine,
                                   json_t *report, wj_error *error)
{
    char nodes[sizeof self->nodes + 64];
    double seconds = 0;
    const wj_catalogue catalogue = wj_begin_endless_job(&self->job, nodes, sizeof nodes);
    WJ_TRY(wj_bench_matrix_beside(nodes, catalogue, options, engine, report, error));
    WJ_TRY(wj_end_endless_job(&seconds, error));
    return note_rate(self, "rate", "image_error_db", seconds, report, error);
}

static wj_status run(const geometry *at, trial *body, const wj_options *options, wj_engine *engine,
                     json_t *report, wj_error *error)
{
    scene self = options->small ? (scene){at, 201, 37}
                 : options->odd ? (scene){at, 2037, 1021}
                                : (scene){at, 2048, 1024};
    self.profiles = calloc(self.pulses * BINS, sizeof(wj_complex));
    self.image = calloc(self.side * self.side, sizeof(wj_complex));
    wj_status status = self.profiles && self.image ? WJ_OK : wj_out_of_memory(error);
    if (status == WJ_OK) {
        make_job(&self);
        status = body(&self, options, engine, report, error);
    }
    free(self.profiles);
    free(self.image);
    return status;
}

wj_status wj_bench_sar(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(&far, run_alone, options, engine, report, error);
}

wj_status wj_bench_sar_near(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(&near, run_alone, options, engine, report, error);
}

wj_status wj_bench_together(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(&far, run_beside_matrix, options, engine, report, error);
}
