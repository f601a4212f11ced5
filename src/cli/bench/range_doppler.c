// From a file to a file: stepped pulses of noise and one moving target, through `range`, `doppler` and `cfar`
// to a CSV. The rate counts input samples, and the time runs from the first read until the CSV has its name.
#include "base/clock.h"
#include "base/message.h"
#include "cli/bench/feeder.h"
#include "cli/scratch.h"
#include "dsp/random.h"
#include "engine/frame_lane.h"
#include "formats/npy.h"
#include "plugins/builtin.h"

#include <complex.h>
#include <stdlib.h>

#define TO_MAP                                                                                               \
    "profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e3, wave_speed: %zue3, fft: "     \
    "%zu},"                                                                                                  \
    "map: {plugin: doppler, pulses: %zu, interval_ms: 1},"

enum { LEAST_DB = 100, CHECKED_CELLS = 16, RUNS = 5 };
// The target's bins from zero. The wave's speed makes a range bin half a metre.
enum { TARGET_RANGE = 20, TARGET_SPEED = 5 };
static const float target_amplitude = 0.25F;

typedef struct job {
    size_t maps, pulses, samples;
    wj_engine *engine;
    json_t *report;
    wj_complex *echo, *frames, *map; // each as large as a map
    char nodes[256];
} job;

static double complex turn(double turns)
{
    return cexp(2 * M_PI * I * turns);
}

static void make_frames(const job *self, size_t map)
{
    const size_t count = self->pulses * self->samples;
    for (size_t i = 0; i < count; i++)
        self->frames[i] = (wj_complex){self->echo[i].re + wj_random(1, map * count + i),
                                       self->echo[i].im + wj_random(2, map * count + i)};
}

// A Hann window whose sum is 1, and the turn of an inverse transform at a bin of the shifted output.
static double complex weight(size_t i, size_t bin, size_t length)
{
    const double place = (double)i / (double)length;
    const size_t zero = length / 2;
    return (1 - cos(2 * M_PI * place)) / (double)length * turn(place * ((double)bin - (double)zero));
}

static double complex transform_directly(const job *self, size_t speed, size_t range)
{
    double complex sum = 0;
    for (size_t i = 0; i < self->samples; i++) {
        double complex column = 0;
        for (size_t p = 0; p < self->pulses; p++) {
            const wj_complex sample = self->frames[p * self->samples + i];
            column += (sample.re + I * (double)sample.im) * weight(p, speed, self->pulses);
        }
        sum += column * weight(i, range, self->samples);
    }
    return sum;
}

static wj_status check_map(const job *self, wj_error *error)
{
    const wj_shape shape = {
        .element = WJ_COMPLEX64, .rank = 1, .axes = {{"sample", "", 0, 1, self->samples}}};
    make_frames(self, 0);
    WJ_TRY(wj_time_frame_job(self->engine,
                             &(wj_frame_job){self->nodes, shape, self->frames, self->pulses, self->map},
                             false, &(double){0}, error));
    wj_accuracy accuracy = {0};
    for (size_t i = 0; i < CHECKED_CELLS; i++) {
        const size_t at = wj_scramble(i) % (self->pulses * self->samples);
        const double complex expected = transform_directly(self, at / self->samples, at % self->samples);
        wj_accuracy_add(&accuracy, self->map[at].re, creal(expected));
        wj_accuracy_add(&accuracy, self->map[at].im, cimag(expected));
    }
    return wj_bench_judge(accuracy, LEAST_DB, "error_db", self->report, error);
}

static wj_status write_pulses(const job *self, wj_error *error)
{
    const size_t bytes = self->pulses * self->samples * sizeof(wj_complex);
    wj_output file;
    WJ_TRY(wj_output_open(&file, "pulses.npy", error));
    wj_status status = wj_npy_write_header(&file, WJ_NPY_COMPLEX64, 2,
                                           (size_t[]){self->maps * self->pulses, self->samples}, error);
    for (size_t map = 0; map < self->maps && status == WJ_OK; map++) {
        make_frames(self, map);
        status = wj_output_write_at(&file, self->frames, bytes, WJ_NPY_HEADER_BYTES + map * bytes, error);
    }
    return wj_output_finish(&file, status, error);
}

static wj_status render(const job *self, double *seconds, wj_error *error)
{
    char text[512];
    snprintf(text, sizeof text,
             "{version: 1, nodes: {pulses: {plugin: read, file: pulses.npy}, %s"
             " targets: {plugin: cfar}, log: {plugin: write, file: targets.csv}}}",
             self->nodes);
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    wj_frame_lane lane = {0};
    WJ_TRY(wj_preset_load(&(wj_preset_source){"the workload", text, wj_builtin_plugins}, &preset, error));
    wj_status status =
        wj_build_here(self->engine, preset, (wj_format){48000, WJ_MIN_PERIOD, true}, &graph, error);
    const int64_t start_ns = wj_now_ns();
    if (status == WJ_OK)
        status = wj_run_frames(&lane, graph, error);
    if (status == WJ_OK)
        status = wj_frame_lane_publish(&lane, error);
    *seconds = wj_seconds_since(start_ns);
    wj_graph_free(graph);
    return status;
}

// The noise gives a few false alarms too, far below the target.
static wj_status check_detections(const job *self, wj_error *error)
{
    FILE *file = fopen("targets.csv", "re");
    size_t found = 0;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        char *range = NULL;
        const bool is_next = strtoul(line, &range, 10) == found && *range == ',';
        found += is_next && fabs(strtod(range + 1, NULL) - 0.5 * TARGET_RANGE) < 0.01;
    }
    if (file)
        fclose(file);
    return found == self->maps
               ? WJ_OK
               : wj_fail(error, WJ_FAILED, "the output is wrong: map %zu lacks the target", found);
}

static wj_status measure(void *context, wj_error *error)
{
    const job *self = context;
    for (size_t p = 0; p < self->pulses; p++)
        for (size_t i = 0; i < self->samples; i++) {
            const double complex echo = turn(-(double)(TARGET_RANGE * i) / (double)self->samples -
                                             (double)(TARGET_SPEED * p) / (double)self->pulses);
            self->echo[p * self->samples + i] =
                (wj_complex){target_amplitude * (float)creal(echo), target_amplitude * (float)cimag(echo)};
        }
    WJ_TRY(check_map(self, error));
    WJ_TRY(write_pulses(self, error));
    double seconds[RUNS];
    for (size_t run = 0; run < RUNS; run++)
        WJ_TRY(render(self, &seconds[run], error));
    WJ_TRY(check_detections(self, error));
    return wj_bench_note(self->report, "rate",
                         (double)(self->maps * self->pulses * self->samples) / wj_bench_median(seconds, RUNS),
                         error);
}

wj_status wj_bench_range_doppler(const wj_options *options, wj_engine *engine, json_t *report,
                                 wj_error *error)
{
    job self = options->small ? (job){7, 32, 128}
               : options->odd ? (job){1021, 250, 1000}
                              : (job){1024, 256, 1024};
    const size_t cells = self.pulses * self.samples;
    self.engine = engine;
    engine->is_quiet = true; // or each run would warn of its false alarms at negative ranges
    self.report = report;
    snprintf(self.nodes, sizeof self.nodes, TO_MAP, self.samples, self.samples, self.pulses);
    self.echo = calloc(3 * cells, sizeof(wj_complex));
    if (!self.echo)
        return wj_out_of_memory(error);
    self.frames = self.echo + cells;
    self.map = self.frames + cells;
    const wj_status status = wj_in_scratch_folder(measure, &self, error);
    free(self.echo);
    return status;
}
