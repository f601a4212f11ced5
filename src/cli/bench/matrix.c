// Live: a dense matrix of distinct two-second filters.
#include "base/message.h"
#include "cli/bench/bench.h"
#include "cli/bench/noise_client.h"
#include "plugins/audio/convolve/convolve.h"
#include "plugins/builtin.h"

#include <stdlib.h>

enum {
    RATE_HZ = 48000,
    DURATION_S = 60,
    LEAST_DB = 110,
    FILTER_SEED = 1,
    INPUT_SEED = 2,
    CHECKED_SAMPLES = 48
};

typedef struct matrix {
    uint32_t size, taps;
    wj_preset_source preset;
} matrix;

static float input_at(uint32_t channel, uint64_t frame)
{
    return wj_random(INPUT_SEED, (uint64_t)channel << 32 | frame);
}

static double convolve_directly(matrix shape, uint32_t output, uint64_t frame)
{
    const wj_noise noise = wj_noise_make(FILTER_SEED, shape.taps, shape.size);
    double sum = 0;
    for (uint32_t input = 0; input < shape.size; input++)
        for (uint32_t tap = 0; tap < shape.taps; tap++)
            sum +=
                (double)wj_noise_tap(noise, input * shape.size + output, tap) * input_at(input, frame - tap);
    return sum;
}

// Once the filters are full of input, one sample of each period is checked, on a different output each time.
static wj_status measure_accuracy(matrix shape, wj_graph *graph, wj_accuracy *accuracy, wj_error *error)
{
    const uint32_t period = graph->format.period;
    wj_player player = {.graph = graph, .program = &graph->program};
    WJ_TRY(wj_engine_attach(graph->engine, WJ_ROLE_SIGNAL, &player.stream, error));
    for (uint32_t checked = 0; checked < CHECKED_SAMPLES;) {
        const uint64_t start = player.frames_played;
        for (uint32_t c = 0; c < shape.size; c++)
            for (uint32_t i = 0; i < period; i++)
                graph->input[c * period + i] = input_at(c, start + i);
        WJ_TRY(wj_player_play(&player, error));
        if (start >= shape.taps) {
            const uint32_t output = checked * shape.size / CHECKED_SAMPLES,
                           i = checked * period / CHECKED_SAMPLES;
            wj_accuracy_add(accuracy, graph->output.samples[output * period + i],
                            convolve_directly(shape, output, start + i));
            checked++;
        }
    }
    return graph->engine->backend->wait(player.stream, error);
}

static wj_status check(matrix shape, wj_engine *engine, wj_format format, json_t *report, wj_error *error)
{
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    wj_accuracy accuracy = {0};
    WJ_TRY(wj_preset_load(&shape.preset, &preset, error));
    if (wj_build_here(engine, preset, format, &graph, error) == WJ_OK &&
        measure_accuracy(shape, graph, &accuracy, error) == WJ_OK)
        wj_bench_judge(accuracy, LEAST_DB, report, error);
    wj_graph_free(graph);
    return error->status;
}

static wj_status check_and_play(matrix shape, const wj_options *options, wj_engine *engine,
                                wj_noise_client *noise, json_t *report, wj_error *error)
{
    const wj_format format = {.rate_hz = jack_get_sample_rate(noise->jack),
                              .period = jack_get_buffer_size(noise->jack)};
    WJ_TRY(wj_jack_check_format(format, error));
    if (format.rate_hz != RATE_HZ)
        return wj_fail(error, WJ_FAILED, "this workload needs JACK at %d Hz, not %.0f", RATE_HZ,
                       format.rate_hz);
    WJ_TRY(wj_bench_note(report, "period", format.period, error));
    WJ_TRY(check(shape, engine, format, report, error));
    WJ_TRY(wj_noise_client_start(noise, shape.size, error));

    const wj_phrase choice = wj_say_engine(options, engine);
    const wj_session_options session = {.preset = shape.preset,
                                        .name = "warpjack-bench",
                                        .server = options->server,
                                        .osc = "off",
                                        .live.duration_s =
                                            options->duration_s > 0 ? options->duration_s : DURATION_S,
                                        .announcement = choice.text};
    json_t *stats = NULL;
    if (wj_session_play(&session, engine, &stats, error) == WJ_OK && json_object_update(report, stats) != 0)
        wj_fail(error, WJ_FAILED, "stopped before the workload began");
    json_decref(stats);
    return error->status;
}

wj_status wj_bench_matrix_64(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    matrix shape = options->small ? (matrix){3, 4800} : (matrix){64, 96000};
    char text[256];
    snprintf(text, sizeof text,
             "{version: 1, inputs: %u, connect: {in: '" WJ_NOISE_CLIENT ":out_1-%u'},"
             " nodes: {matrix: {plugin: convolve, noise: {seconds: %g, seed: %d}}}}",
             shape.size, shape.size, (double)shape.taps / RATE_HZ, FILTER_SEED);
    shape.preset = (wj_preset_source){"the workload", text, wj_builtin_plugins};
    wj_noise_client *noise = calloc(1, sizeof *noise);
    if (!noise)
        return wj_out_of_memory(error);
    if (wj_jack_join(WJ_NOISE_CLIENT, options->server, &noise->jack, error) == WJ_OK) {
        check_and_play(shape, options, engine, noise, report, error);
        jack_client_close(noise->jack);
    }
    free(noise);
    return error->status;
}
