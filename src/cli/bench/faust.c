// Live: thousands of instances of a Faust program, each with a random value of one control, summed.
// tests/bench/faust_peer.py has the same programs.
#include "cli/bench/live.h"
#include "cli/scratch.h"
#include "formats/npy.h"

#include <stdlib.h>

enum { LEAST_DB = 80, VALUE_SEED = 4, MOST_FRAMES = 2 * WJ_MAX_PERIOD, COMBS = 8, LINES = 12 };

typedef struct choir {
    const char *code;
    size_t count;
    float lowest, highest; // of the control `x`
    size_t checked_frames;
    // Adds one instance to `sum`, in float64. `lines` is its to use.
    void (*model)(double x, size_t frames, double *sum, double (*lines)[MOST_FRAMES]);
    const wj_options *options;
    wj_engine *engine;
    json_t *report;
    float *values;
} choir;

// os.sawtooth rounds off the sample at which it wraps. ve.moog_vcf is four poles in a loop.
static void model_ladder(double hz, size_t frames, double *sum, double (*lines)[MOST_FRAMES])
{
    (void)lines;
    const double step = hz / WJ_BENCH_RATE_HZ, pole = 1 - 2 * M_PI * 2000 / WJ_BENCH_RATE_HZ;
    double phase = 0, poles[4] = {0}, out = 0;
    for (size_t i = 0; i < frames; i++) {
        phase += step;
        const double ramp = phase < 1 ? phase : phase + (phase - 1) * (1 - 1 / step);
        phase -= phase >= 1;
        out = tanh(2 * (2 * ramp - 1)) - 4 * 0.5 * out;
        for (int p = 0; p < 4; p++)
            out = poles[p] = out + pole * poles[p];
        sum[i] += out *= pow(1 - pole, 4);
    }
}

// Eight damped combs side by side, and then four all-passes. Their lengths are given for 44.1 kHz.
static void model_reverb(double feedback, size_t frames, double *sum, double (*lines)[MOST_FRAMES])
{
    static const int tunings[LINES] = {1116, 1188, 1277, 1356, 1422, 1491, 1557, 1617, 556, 441, 341, 225};
    const double damping = 0.5;
    double damped[COMBS] = {0};
    uint32_t seed = 0;
    for (size_t i = 0; i < frames; i++) {
        seed = seed * 1103515245 + 12345;
        const double in = (int32_t)seed / 2147483647.0 * 0.01;
        double out = 0;
        for (int n = 0; n < LINES; n++) {
            const size_t delay =
                (size_t)((float)(tunings[n] / 44100.0) * WJ_BENCH_RATE_HZ); // as Faust rounds
            const double old = i >= delay ? lines[n][i - delay] : 0;
            if (n < COMBS) {
                lines[n][i] = in + feedback * damped[n];
                damped[n] = (1 - damping) * old + damping * damped[n];
                out += old;
            } else {
                lines[n][i] = out + 0.5 * old;
                out = old - 0.5 * lines[n][i];
            }
        }
        sum[i] += out;
    }
}

static wj_status measure(const void *context, wj_player *player, wj_accuracy *accuracy, wj_error *error)
{
    const choir *self = context;
    const size_t period = player->plan->format.period;
    const size_t frames = (self->checked_frames + period - 1) / period * period;
    double(*lines)[MOST_FRAMES] = calloc(LINES + 1, sizeof *lines);
    if (!lines)
        return wj_out_of_memory(error);
    double *sum = lines[LINES];
    for (size_t n = 0; n < self->count; n++)
        self->model(self->values[n], frames, sum, lines);
    for (size_t start = 0; start < frames && wj_bench_play(player, error) == WJ_OK; start += period)
        for (size_t i = 0; i < period; i++)
            wj_accuracy_add(accuracy, player->plan->output[i], sum[start + i] / (double)self->count);
    free(lines);
    return error->status;
}

static wj_status run(void *context, wj_error *error)
{
    const choir *self = context;
    char nodes[512];
    WJ_TRY(wj_npy_save_floats("x.npy", self->values, 1, &self->count, error));
    snprintf(nodes, sizeof nodes, "choir: {plugin: faust, code: '%s', instances: %zu, controls: {x: x.npy}}",
             self->code, self->count);
    return wj_run_live_job(&(wj_live_job){nodes, 0, LEAST_DB, measure, self}, self->options, self->engine,
                           self->report, error);
}

static wj_status bench(choir self, wj_error *error)
{
    self.count = self.options->small ? 35 : self.count - 3 * (size_t)self.options->odd;
    self.values = calloc(self.count, sizeof *self.values);
    if (!self.values)
        return wj_out_of_memory(error);
    for (size_t n = 0; n < self.count; n++)
        self.values[n] = self.lowest + (self.highest - self.lowest) * (wj_random(VALUE_SEED, n) + 1) / 2;
    const wj_status status = wj_in_scratch_folder(run, &self, error);
    free(self.values);
    return status;
}

wj_status wj_bench_faust(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    static const char code[] =
        "process = os.sawtooth(hslider(\"x\", 440, 20, 2000, 1)) * 2 : ma.tanh : ve.moog_vcf(0.5, 2000);";
    return bench((choir){code, 16384, 200, 1800, 256, model_ladder, options, engine, report}, error);
}

wj_status wj_bench_faust_reverb(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    static const char code[] =
        "process = no.noise * 0.01 : re.mono_freeverb(hslider(\"x\", 0.8, 0, 1, 0.01), 0.5, 0.5, 0);";
    return bench((choir){code, 4096, 0.5F, 0.9F, 4096, model_reverb, options, engine, report}, error);
}
