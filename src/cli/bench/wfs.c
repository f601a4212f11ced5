// Live: sources that circle a ring of loudspeakers, with a new place for each in every period. A quarter of
// them are focused, inside the ring.
#include "cli/bench/live.h"
#include "cli/scratch.h"
#include "dsp/sinc.h"
#include "dsp/space.h"
#include "dsp/units.h"
#include "engine/post.h"
#include "engine/values.h"
#include "formats/file.h"

#include <stdlib.h>

enum { MOST_SOURCES = 256, MOST_SPEAKERS = 512, LEAST_DB = 100, CHECKED_SAMPLES = 64 };
enum { SETTLING_FRAMES = 4800, CHECKED_FRAMES = WJ_MAX_PERIOD + 2400, SINC_REACH = 16, SECTIONS = 8 };
static const double spacing_m = 0.1, metres_a_second = 1.5, low_hz = 50, high_hz = 2000;

typedef struct ring {
    const wj_options *options;
    wj_engine *engine;
    json_t *report;
    uint32_t sources, speakers;
    double radius_m;
    uint64_t moves, moved_frame; // of the live run
    double filtered[MOST_SOURCES][CHECKED_FRAMES];
} ring;

static bool is_focused(uint32_t source)
{
    return source % 4 == 3;
}

static wj_polar polar_at(const ring *self, uint32_t source, double seconds)
{
    const double distance_m = self->radius_m * (is_focused(source) ? 0.7 : 1.3 + 0.3 * (source % 5));
    const double turned_deg = (source % 2 ? 1 : -1) * metres_a_second * seconds / distance_m * 180 / M_PI;
    return (wj_polar){remainder(360.0 * source / self->sources + turned_deg, 360), 0, distance_m};
}

static wj_status set(wj_graph *graph, const char *address, const double *numbers, size_t count,
                     wj_error *error)
{
    wj_target target;
    WJ_TRY(wj_preset_resolve(graph->preset, address, &target, error));
    return wj_graph_set(graph, &target, numbers, count, WJ_AT_ONCE, &(wj_outcome){0}, error);
}

static wj_status place_sources(const ring *self, wj_graph *graph, double seconds, wj_error *error)
{
    double azimuths[MOST_SOURCES], distances[MOST_SOURCES];
    for (uint32_t source = 0; source < self->sources; source++) {
        azimuths[source] = polar_at(self, source, seconds).azimuth_deg;
        distances[source] = polar_at(self, source, seconds).distance_m;
    }
    wj_graph_begin_changes(graph);
    WJ_TRY(set(graph, "field/azimuth_deg", azimuths, self->sources, error));
    return set(graph, "field/distance_m", distances, self->sources, error);
}

// The pre-filter as its manual page defines it.
static void prefilter(double *samples, uint32_t source)
{
    const double low = tan(M_PI * low_hz / WJ_BENCH_RATE_HZ), high = tan(M_PI * high_hz / WJ_BENCH_RATE_HZ);
    for (size_t i = 0; i < CHECKED_FRAMES; i++)
        samples[i] = wj_bench_input(source, i) * sqrt(high * WJ_BENCH_RATE_HZ / M_PI / WJ_SOUND_SPEED);
    for (int k = 0; k < SECTIONS; k++) {
        const double zero = low * pow(high / low, (k + 0.25) / SECTIONS),
                     pole = low * pow(high / low, (k + 0.75) / SECTIONS);
        double x1 = 0, y1 = 0;
        for (size_t i = 0; i < CHECKED_FRAMES; i++) {
            const double x = samples[i];
            samples[i] = y1 = ((zero + 1) * x + (zero - 1) * x1 - (pole - 1) * y1) / (pole + 1);
            x1 = x;
        }
    }
}

// One source on one loudspeaker, in float64. `frame` is less the node's latency.
static double drive(const ring *self, uint32_t source, wj_place at, wj_place speaker, double frame)
{
    const wj_place way = wj_place_less(speaker, at);
    const double r = wj_length(way), d = self->radius_m, side = is_focused(source) ? -1 : 1;
    const double step_m = 2 * d * sin(M_PI / self->speakers), s = polar_at(self, source, 0).distance_m;
    double weight = step_m * fmax(0, -side * wj_place_dot(way, speaker) / (r * d)) * sqrt(d / r), sum = 0;
    weight *= is_focused(source)
                  ? sqrt(s) / d * fmin(1, fmax(0, 2 * wj_place_dot(way, at) / (r * wj_length(at))))
                  : 1 / sqrt(r + d);
    const double instant = frame - side * r * WJ_BENCH_RATE_HZ / WJ_SOUND_SPEED;
    for (long i = (long)instant - SINC_REACH + 1; weight > 0 && i <= (long)instant + SINC_REACH; i++)
        sum += (i < 0 ? 0 : self->filtered[source][i]) *
               wj_kaiser_sinc(instant - (double)i, 1, SINC_REACH, 11.5);
    return weight * sum;
}

static wj_place speaker_at(const ring *self, size_t speaker)
{
    return wj_from_polar((wj_polar){360.0 * (double)speaker / self->speakers, 0, self->radius_m});
}

// From `start` on, each source glides along the chord of its first half second.
static double expect(const ring *self, size_t speaker, uint64_t frame, uint64_t start, uint32_t latency)
{
    const double share = (double)(frame - start + 1) / (WJ_BENCH_RATE_HZ / 2.0);
    double sum = 0;
    for (uint32_t source = 0; source < self->sources; source++) {
        const wj_place at = wj_place_add(wj_place_scale(wj_from_polar(polar_at(self, source, 0)), 1 - share),
                                         wj_place_scale(wj_from_polar(polar_at(self, source, 0.5)), share));
        sum += drive(self, source, at, speaker_at(self, speaker), (double)frame - latency);
    }
    return sum;
}

static wj_status measure(const void *context, wj_graph *graph, wj_player *player, wj_accuracy *accuracy,
                         wj_error *error)
{
    const ring *self = context;
    const uint32_t period = player->plan->format.period;
    WJ_TRY(place_sources(self, graph, 0, error));
    wj_graph_post_offline(graph);
    WJ_TRY(wj_bench_play(player, error));
    WJ_TRY(set(graph, "field/glide_ms", &(double){500}, 1, error));
    WJ_TRY(place_sources(self, graph, 0.5, error));
    wj_graph_post_offline(graph);
    const uint64_t first = period > SETTLING_FRAMES ? period : SETTLING_FRAMES;
    for (size_t checked = 0; checked < CHECKED_SAMPLES; checked++) {
        const uint64_t frame = first + checked * 37, speaker = checked * self->speakers / CHECKED_SAMPLES;
        while (player->position.frames_played <= frame)
            WJ_TRY(wj_bench_play(player, error));
        wj_accuracy_add(accuracy, player->plan->output[speaker * period + frame % period],
                        expect(self, speaker, frame, period, graph->output.latency));
    }
    return WJ_OK;
}

static wj_status move(void *context, wj_graph *graph, uint64_t frame, wj_error *error)
{
    ring *self = context;
    if (self->moves > 0 && frame == self->moved_frame)
        return WJ_OK;
    self->moves++;
    self->moved_frame = frame;
    return place_sources(self, graph, (double)frame / WJ_BENCH_RATE_HZ, error);
}

static wj_status run(void *context, wj_error *error)
{
    ring *self = context;
    char table[MOST_SPEAKERS * 64] = "x,y\n";
    for (size_t s = 0, used = 4; s < self->speakers; s++)
        used += (size_t)snprintf(table + used, sizeof table - used, "%.17g,%.17g\n", speaker_at(self, s).x,
                                 speaker_at(self, s).y);
    WJ_TRY(wj_output_save_text("ring.csv", table, error));
    wj_phrase nodes;
    snprintf(nodes.text, sizeof nodes.text,
             "field: {plugin: pan, method: wfs, speakers: ring.csv, prefilter_hz: [%g, %g]}", low_hz,
             high_hz);
    const wj_live_job job = {
        nodes.text,           self->sources, LEAST_DB, .context = self, .measure_moving = measure,
        .mover = {move, self}};
    WJ_TRY(wj_run_live_job(&job, self->options, self->engine, self->report, error));
    return wj_bench_note(self->report, "moves", (double)self->moves, error);
}

wj_status wj_bench_wfs(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    ring *self = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    self->options = options;
    self->engine = engine;
    self->report = report;
    self->sources = options->small ? 8 : MOST_SOURCES - options->odd;
    self->speakers = options->small ? 64 : MOST_SPEAKERS - options->odd;
    self->radius_m = self->speakers * spacing_m / (2 * M_PI);
    for (uint32_t source = 0; source < self->sources; source++)
        prefilter(self->filtered[source], source);
    const wj_status status = wj_in_scratch_folder(run, self, error);
    free(self);
    return status;
}
