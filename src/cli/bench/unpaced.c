// Unpaced: the CPU time that a dense matrix of distinct two-second filters takes at 64 frames.
#include "base/clock.h"
#include "cli/bench/live.h"
#include "plugins/builtin.h"

#include <stdlib.h>

enum { PERIOD = 64, LEAST_DB = 110, CHECKED_SAMPLES = 32, RUNS = 7 };

typedef struct matrix {
    uint32_t size, taps;
    uint32_t periods; // in a run
} matrix;

// The samples are spread over a run, once the filters are full of input.
static wj_status check(matrix shape, wj_player *player, json_t *report, wj_error *error)
{
    wj_accuracy accuracy = {0};
    for (uint32_t i = 0; i < CHECKED_SAMPLES; i++) {
        const uint64_t frame = shape.taps + (uint64_t)i * (shape.periods * PERIOD / CHECKED_SAMPLES + 1);
        while (player->position.frames_played <= frame)
            WJ_TRY(wj_bench_play(player, error));
        const uint32_t output = i % shape.size;
        wj_accuracy_add(&accuracy, player->plan->output[(size_t)output * PERIOD + frame % PERIOD],
                        wj_bench_convolve(shape.size, shape.taps, output, frame));
    }
    return wj_bench_judge(accuracy, LEAST_DB, "error_db", report, error);
}

static wj_status measure(matrix shape, wj_player *player, json_t *report, wj_error *error)
{
    WJ_TRY(check(shape, player, report, error));
    double costs[RUNS];
    for (size_t run = 0; run < RUNS; run++) {
        const double start_s = wj_cpu_seconds();
        for (uint32_t i = 0; i < shape.periods; i++)
            WJ_TRY(wj_bench_play(player, error));
        costs[run] = (wj_cpu_seconds() - start_s) * WJ_BENCH_RATE_HZ / (shape.periods * PERIOD);
    }

    WJ_TRY(wj_bench_note(report, "period", PERIOD, error));
    return wj_bench_note(report, "cpu_per_second", wj_bench_median(costs, RUNS), error);
}

static wj_status run(uint32_t size, const wj_options *options, wj_engine *engine, json_t *report,
                     wj_error *error)
{
    const matrix shape = options->small ? (matrix){size / 4 + 1, 4800, 64}
                         : options->odd ? (matrix){size - 1, 95233, 1024}
                                        : (matrix){size, 96000, 1024};
    char text[256];
    snprintf(
        text, sizeof text,
        "{version: 1, inputs: %u, nodes: {matrix: {plugin: convolve, noise: {seconds: %.17g, seed: %d}}}}",
        shape.size, (double)shape.taps / WJ_BENCH_RATE_HZ, WJ_BENCH_FILTER_SEED);
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    WJ_TRY(wj_preset_load(&(wj_preset_source){"the workload", text, wj_builtin_plugins}, &preset, error));
    if (wj_build_here(engine, preset, (wj_format){WJ_BENCH_RATE_HZ, PERIOD, true}, &graph, error) == WJ_OK) {
        wj_player player = wj_player_of(&graph->plan);
        if (wj_engine_attach(engine, WJ_ROLE_SIGNAL, &player.stream, error) == WJ_OK &&
            measure(shape, &player, report, error) == WJ_OK)
            (void)engine->backend->wait(engine->backend, player.stream, error);
    }
    wj_graph_free(graph);
    return error->status;
}

wj_status wj_bench_matrix_8(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(8, options, engine, report, error);
}

wj_status wj_bench_matrix_16(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    return run(16, options, engine, report, error);
}
