// Live: 64 channels of gain, ten bands of eq, and a limiter that has work to do.
#include "cli/bench/live.h"

#include <stdlib.h>

enum { MAX_CHANNELS = 64, BANDS = 10, LEAST_DB = 80, CHECKED_FRAMES = 9600, WINDOW = 72 + 1 };
static const double level_db = -3, ceiling_db = -1, release_ms = 50, q = 1.4;

typedef struct reference {
    double samples[MAX_CHANNELS][CHECKED_FRAMES];
    double needs[CHECKED_FRAMES], envelopes[CHECKED_FRAMES], gains[CHECKED_FRAMES];
} reference;

static double band_hz(int band)
{
    return 31.25 * (1 << band);
}

static double band_db(int band)
{
    return band % 2 ? -4 : 5;
}

// The Audio EQ Cookbook's peak, in direct form.
static void equalise(double *samples, int band)
{
    const double turn = 2 * M_PI * band_hz(band) / WJ_BENCH_RATE_HZ, alpha = sin(turn) / (2 * q);
    const double a = pow(10, band_db(band) / 40), middle = -2 * cos(turn);
    double x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (size_t i = 0; i < CHECKED_FRAMES; i++) {
        const double x = samples[i];
        samples[i] =
            ((1 + alpha * a) * x + middle * (x1 - y1) + (1 - alpha * a) * x2 - (1 - alpha / a) * y2) /
            (1 + alpha / a);
        x2 = x1, x1 = x, y2 = y1, y1 = samples[i];
    }
}

// The limiter as its manual page defines it.
static void find_gains(reference *self, uint32_t channels)
{
    const double ceiling = pow(10, ceiling_db / 20), kept = exp(-1000 / (release_ms * WJ_BENCH_RATE_HZ));
    for (size_t i = 0; i < CHECKED_FRAMES; i++) {
        for (size_t c = 0; c < channels; c++)
            self->needs[i] = fmax(self->needs[i], 1 - ceiling / fmax(ceiling, fabs(self->samples[c][i])));
        self->envelopes[i] = i ? (self->envelopes[i - 1] + 0x1p-10) * kept - 0x1p-10 : 0;
        for (size_t age = 0; age < WINDOW && age <= i; age++)
            self->envelopes[i] = fmax(self->envelopes[i], self->needs[i - age]);
        self->gains[i] = 1;
        for (size_t age = 0; age < WINDOW && age <= i; age++)
            self->gains[i] -= self->envelopes[i - age] / WINDOW;
    }
}

static wj_status measure(const void *context, wj_player *player, wj_accuracy *accuracy, wj_error *error)
{
    (void)context;
    const uint32_t channels = player->plan->inputs, period = player->plan->format.period;
    reference *self = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    for (uint32_t c = 0; c < channels; c++) {
        for (size_t i = 0; i < CHECKED_FRAMES; i++)
            self->samples[c][i] = wj_bench_input(c, i) * pow(10, level_db / 20);
        for (int band = 0; band < BANDS; band++)
            equalise(self->samples[c], band);
    }
    find_gains(self, channels);
    for (size_t start = 0; start + period <= CHECKED_FRAMES && wj_bench_play(player, error) == WJ_OK;
         start += period)
        for (size_t c = 0; c < channels; c++)
            for (size_t i = start < WINDOW ? WINDOW : start; i < start + period; i++)
                wj_accuracy_add(accuracy, player->plan->output[c * period + i - start],
                                self->samples[c][i + 1 - WINDOW] * self->gains[i]);
    free(self);
    return error->status;
}

wj_status wj_bench_strip(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    char bands[BANDS * 64], nodes[sizeof bands + 256];
    for (int band = 0, used = 0; band < BANDS; band++)
        used += snprintf(bands + used, sizeof bands - (size_t)used, "{hz: %g, gain_db: %g, q: %g},",
                         band_hz(band), band_db(band), q);
    snprintf(nodes, sizeof nodes,
             "level: {plugin: gain, gain_db: %g}, tone: {plugin: eq, bands: [%s]}, "
             "safety: {plugin: limiter, ceiling_db: %g, release_ms: %g}",
             level_db, bands, ceiling_db, release_ms);
    return wj_run_live_job(
        &(wj_live_job){nodes, options->small ? 3 : MAX_CHANNELS - options->odd, LEAST_DB, measure}, options,
        engine, report, error);
}
