// Live: a million sines at random pitches, into two channels.
#include "cli/bench/live.h"
#include "cli/scratch.h"
#include "formats/npy.h"

#include <stdlib.h>

enum { CHANNELS = 2, LEAST_DB = 100, PITCH_SEED = 3, CHECKED_SAMPLES = 48, LEVEL_DB = -80 };

typedef struct partials {
    const wj_options *options;
    wj_engine *engine;
    json_t *report;
    size_t count;
    float *hz;
} partials;

// One sample of each period is checked, from the second period on: at first all the sines rise together.
static wj_status measure(const void *context, wj_player *player, wj_accuracy *accuracy, wj_error *error)
{
    const partials *self = context;
    const size_t period = player->plan->format.period;
    WJ_TRY(wj_bench_play(player, error));
    for (size_t checked = 0; checked < CHECKED_SAMPLES; checked++) {
        const size_t channel = checked % CHANNELS, i = checked * period / CHECKED_SAMPLES;
        const double seconds = (double)(player->position.frames_played + i) / WJ_BENCH_RATE_HZ;
        WJ_TRY(wj_bench_play(player, error));
        double sum = 0;
        for (size_t voice = channel; voice < self->count; voice += CHANNELS)
            sum += sin(2 * M_PI * self->hz[voice] * seconds);
        wj_accuracy_add(accuracy, player->plan->output[channel * period + i], sum * pow(10, LEVEL_DB / 20.0));
    }
    return WJ_OK;
}

static wj_status run(void *context, wj_error *error)
{
    const partials *self = context;
    WJ_TRY(wj_npy_save_floats("hz.npy", self->hz, 1, &self->count, error));
    wj_phrase nodes;
    snprintf(nodes.text, sizeof nodes.text,
             "bank: {plugin: oscillator, hz: hz.npy, level_db: %d, channels: %d}", LEVEL_DB, CHANNELS);
    return wj_run_live_job(&(wj_live_job){nodes.text, 0, LEAST_DB, measure, self}, self->options,
                           self->engine, self->report, error);
}

wj_status wj_bench_partials(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    partials self = {options, engine, report, options->small ? 101 : options->odd ? 1048573 : 1 << 20};
    self.hz = calloc(self.count, sizeof *self.hz);
    if (!self.hz)
        return wj_out_of_memory(error);
    for (size_t voice = 0; voice < self.count; voice++)
        self.hz[voice] = 10010 + 9990 * wj_random(PITCH_SEED, voice);
    const wj_status status = wj_in_scratch_folder(run, &self, error);
    free(self.hz);
    return status;
}
