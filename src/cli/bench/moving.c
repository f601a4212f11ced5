// Live: sources through a bank of two-second responses, all taking a new set together in every fade.
#include "base/clock.h"
#include "cli/bench/live.h"
#include "cli/scratch.h"
#include "engine/post.h"
#include "engine/values.h"
#include "formats/npy.h"
#include "plugins/audio/convolve/noise.h"

#include <stdlib.h>

enum { SETS = 360, EARS = 2, MOST_SOURCES = 256, FADE_FRAMES = 240, LEAST_DB = 110, CHECKED_SAMPLES = 8 };

typedef struct moving {
    const wj_options *options;
    wj_engine *engine;
    json_t *report;
    uint32_t sources, taps;
    float *responses; // [set][ear][tap]
    // Of the live run, from when the histories are full.
    uint64_t step, moves, first_frame, last_frame;
    double first_cpu_s, last_cpu_s;
} moving;

// The sources are spread evenly over the sets, so that no two share one.
static uint32_t set_at(const moving *self, uint32_t source, uint64_t step)
{
    return (uint32_t)((source * SETS / self->sources + step) % SETS);
}

static wj_status select_sets(const moving *self, wj_graph *graph, uint64_t step, wj_error *error)
{
    double numbers[MOST_SOURCES];
    wj_target target;
    for (uint32_t source = 0; source < self->sources; source++)
        numbers[source] = set_at(self, source, step) + 1;
    WJ_TRY(wj_preset_resolve(graph->preset, "rooms/select", &target, error));
    wj_graph_begin_changes(graph);
    return wj_graph_set(graph, &target, numbers, self->sources, WJ_AT_ONCE, &(wj_outcome){0}, error);
}

// A sample of the fade from one step to the next, in float64.
static double expect(const moving *self, uint64_t step, size_t ear, uint64_t frame, uint64_t fade_start)
{
    const double share = fmin(1, (double)(frame - fade_start + 1) / FADE_FRAMES);
    double sum = 0;
    for (uint32_t source = 0; source < self->sources; source++) {
        const float *before =
                        self->responses + (set_at(self, source, step - 1) * (size_t)EARS + ear) * self->taps,
                    *after = self->responses + (set_at(self, source, step) * (size_t)EARS + ear) * self->taps;
        for (uint32_t tap = 0; tap < self->taps; tap++)
            sum += ((1 - share) * (double)before[tap] + share * (double)after[tap]) *
                   (double)wj_bench_input(source, frame - tap);
    }
    return sum;
}

// Once the histories are full, one sample of each fade is checked, a little later in it each time.
static wj_status measure(const void *context, wj_graph *graph, wj_player *player, wj_accuracy *accuracy,
                         wj_error *error)
{
    const moving *self = context;
    const uint32_t period = player->plan->format.period;
    for (uint64_t step = 0; step <= CHECKED_SAMPLES; step++) {
        const uint64_t start = player->position.frames_played, ear = step % EARS,
                       checked = start + step * (FADE_FRAMES - 1) / CHECKED_SAMPLES;
        WJ_TRY(select_sets(self, graph, step, error));
        wj_graph_post_offline(graph);
        for (uint64_t frame = start; frame < start + (step ? FADE_FRAMES : self->taps); frame += period) {
            WJ_TRY(wj_bench_play(player, error));
            if (step > 0 && checked >= frame && checked < frame + period)
                wj_accuracy_add(accuracy, player->plan->output[ear * period + (checked - frame)],
                                expect(self, step, ear, checked, start));
        }
    }
    return WJ_OK;
}

static wj_status move(void *context, wj_graph *graph, uint64_t frame, wj_error *error)
{
    moving *self = context;
    if (frame / FADE_FRAMES == self->step)
        return WJ_OK;
    self->step = frame / FADE_FRAMES;
    self->last_frame = frame;
    self->last_cpu_s = wj_cpu_seconds();
    self->moves++;
    if (self->first_frame < self->taps) {
        self->first_frame = frame;
        self->first_cpu_s = self->last_cpu_s;
        self->moves = 0;
    }
    return select_sets(self, graph, self->step, error);
}

static wj_status run(void *context, wj_error *error)
{
    moving *self = context;
    WJ_TRY(wj_npy_save_floats("sets.npy", self->responses, 3, (size_t[]){SETS, EARS, self->taps}, error));
    const wj_live_job job = {"rooms: {plugin: bank, sets: sets.npy}",
                             self->sources,
                             LEAST_DB,
                             .context = self,
                             .measure_moving = measure,
                             .mover = {move, self}};
    WJ_TRY(wj_run_live_job(&job, self->options, self->engine, self->report, error));
    const double seconds = (double)(self->last_frame - self->first_frame) / WJ_BENCH_RATE_HZ;
    if (seconds == 0)
        return WJ_OK;
    WJ_TRY(wj_bench_note(self->report, "moves_per_second", (double)self->moves / seconds, error));
    return wj_bench_note(self->report, "cpu_per_second", (self->last_cpu_s - self->first_cpu_s) / seconds,
                         error);
}

wj_status wj_bench_moving(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    const bool is_odd = options->odd && !options->small;
    moving self = {options, engine, report, options->small ? 8 : MOST_SOURCES - is_odd,
                   is_odd ? 95233 : 96000};
    self.responses = malloc((size_t)SETS * EARS * self.taps * sizeof *self.responses);
    if (!self.responses)
        return wj_out_of_memory(error);
    const wj_noise noise = wj_noise_make(WJ_BENCH_FILTER_SEED, self.taps, self.sources);
    for (uint32_t response = 0; response < SETS * EARS; response++)
        for (uint32_t tap = 0; tap < self.taps; tap++)
            self.responses[(size_t)response * self.taps + tap] = wj_noise_tap(noise, response, tap);
    const wj_status status = wj_in_scratch_folder(run, &self, error);
    free(self.responses);
    return status;
}
