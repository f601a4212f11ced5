// What the live workloads share: a check against float64 at JACK's period, and then a run on its server.
#pragma once

#include "cli/bench/bench.h"
#include "dsp/random.h"
#include "engine/player.h"
#include "session/session.h"

enum { WJ_BENCH_RATE_HZ = 48000, WJ_BENCH_FILTER_SEED = 1, WJ_BENCH_DURATION_S = 60 };

typedef struct wj_live_job {
    const char *nodes; // the YAML between the braces of `nodes`
    uint32_t inputs;   // a second client plays noise into them
    double least_db;
    // Plays a graph of those nodes with wj_bench_play, and compares some of its output.
    wj_status (*measure)(const void *context, wj_player *player, wj_accuracy *accuracy, wj_error *error);
    const void *context;
    wj_catalogue catalogue; // NULL for the built-in plugins
    // For a workload whose values move: what stands in for `measure`, and what moves them in the live run.
    wj_status (*measure_moving)(const void *context, wj_graph *graph, wj_player *player,
                                wj_accuracy *accuracy, wj_error *error);
    wj_mover mover;
} wj_live_job;

// `matrix-64`, with more nodes beside it.
wj_status wj_bench_matrix_beside(const char *nodes, wj_catalogue catalogue, const wj_options *options,
                                 wj_engine *engine, json_t *report, wj_error *error);
wj_status wj_run_live_job(const wj_live_job *job, const wj_options *options, wj_engine *engine,
                          json_t *report, wj_error *error);

static inline float wj_bench_input(uint32_t channel, uint64_t frame)
{
    return wj_random(2, (uint64_t)channel << 32 | frame);
}

// Plays the next period of that input.
wj_status wj_bench_play(wj_player *player, wj_error *error);
// One sample of that input through a square matrix of noise, in float64.
double wj_bench_convolve(uint32_t size, uint32_t taps, uint32_t output, uint64_t frame);
