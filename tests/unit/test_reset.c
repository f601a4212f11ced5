// After a reset, a node gives the same bits as one that has just been built, though its long lines are not
// cleared.
#include "base/clock.h"
#include "base/machine.h"
#include "dsp/random.h"
#include "engine/graph.h"
#include "engine/player.h"
#include "formats/npy.h"
#include "plugins/builtin.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RATE_HZ = 48000 };

typedef struct example {
    const char *name;
    uint32_t inputs;
    const char *keys;
    uint32_t memory_frames; // for which the input is heard
    uint32_t period;
} example;

// clang-format off
static const example small[] = {
    {"delay", 4, "plugin: delay, delay_ms: [0, 0.51, 40, 99.99], max_ms: 100", 4900, 100},
    {"steer", 3, "plugin: steer, mics: mics.csv, azimuth_deg: 20", 1000, 17},
    {"limiter", 2, "plugin: limiter, lookahead_ms: 10, ceiling_db: -9, true_peak: true, rms_db: -15", 600, 48},
    {"limiter with a short window", 2, "plugin: limiter, lookahead_ms: 0.2, ceiling_db: -9, link: false", 100, 64},
    {"filter", 2, "plugin: filter, type: lowpass, taps: 2001", 2100, 48},
    {"bypass", 2, "plugin: filter, type: lowpass, taps: 2001, bypass: true", 1100, 48},
    {"convolve", 2, "plugin: convolve, noise: {seconds: 0.5}", 24000, 48},
    {"convolve of one period", 2, "plugin: convolve, noise: {seconds: 0.001}", 100, 64},
    {"convolve with routes", 3,
     "plugin: convolve, ir: taps.txt, routes: [{in: 1, out: 1}, {in: 2, out: 1, delay_ms: 300}, "
     "{in: 3, out: 3, length_frames: 700}, {in: 1, out: 3, delay_ms: 120, length_frames: 2000}]", 20000, 64},
};

// Only for their times, which `test_reset large` prints.
static const example large[] = {
    {"delay, 32 x 10 s", 32, "plugin: delay, delay_ms: 10000", 0, 64},
    {"steer, 64 microphones over 630 m", 64, "plugin: steer, mics: mics.csv", 0, 64},
    {"limiter, 64 x 50 ms", 64, "plugin: limiter, lookahead_ms: 50, true_peak: true", 0, 64},
    {"filter, 32 x 16,383 taps", 32, "plugin: filter, type: lowpass, taps: 16383", 0, 64},
    {"convolve, 1 x 60 s", 1, "plugin: convolve, noise: {seconds: 60}", 0, 64},
    {"convolve, 32 to 1 x 4 s", 32, "plugin: convolve, noise: {seconds: 4}, outputs: 1", 0, 64},
    {"convolve, 256 x 0.1 s", 256, "plugin: convolve, ir: taps.txt", 0, 64},
    {"convolve, 8 x 1 s of latency", 8, "plugin: convolve, noise: {seconds: 2}, latency_frames: 48000", 0, 64},
    {"oscillator, 4,096 voices", 0, "plugin: oscillator, hz: voices.npy", 0, 64},
    {"eq, 256 x 8 sections", 256, "plugin: eq, bands: [{type: lowpass, hz: 99, order: 8}, {type: highpass, hz: 9, order: 8}]", 0, 64},
    {"mix, 128 x 128", 128, "plugin: mix, matrix: matrix.npy", 0, 64},
    {"gain, 1,024", 1024, "plugin: gain", 0, 64},
    {"meter, 1,024", 1024, "plugin: meter", 0, 64},
    {"accumulator, 1,024", 0, "plugin: accumulator, lanes: 1024", 0, 64},
    {"targets", 0, "plugin: targets, waveform: fmcw, start_hz: 2.4e9, stop_hz: 2.5e9, points: [{y: 30}]", 0, 64},
};
// clang-format on

static wj_engine engine;
static wj_error error;

// Those that the examples name.
static void write_files(uint32_t inputs)
{
    FILE *mics = fopen("mics.csv", "w"), *taps = fopen("taps.txt", "w");
    assert_true(mics && taps);
    fputs("x,y,z\n", mics);
    for (uint32_t i = 0; i < inputs; i++)
        fprintf(mics, "%.1f,0,0\n", (inputs > 3 ? 10 : 2.5) * i);
    for (uint32_t i = 0; i < 4800; i++)
        fprintf(taps, "%.6f\n", wj_random(2, i) / 40);
    assert_int_equal(fclose(mics) | fclose(taps), 0);
    static float numbers[128 * 128];
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = 500 + 400 * wj_random(3, i);
    assert_ok(wj_npy_save_floats("voices.npy", numbers, 1, (size_t[]){4096}, &error));
    assert_ok(wj_npy_save_floats("matrix.npy", numbers, 2, (size_t[]){128, 128}, &error));
}

static wj_graph *build(const example *node)
{
    char text[512];
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    snprintf(text, sizeof text, "{version: 1, inputs: %u, nodes: {it: {%s}}}", node->inputs, node->keys);
    if (wj_preset_load(&(wj_preset_source){"test", text, wj_builtin_plugins}, &preset, &error) != WJ_OK ||
        wj_graph_plan(&engine, preset, (wj_format){RATE_HZ, node->period, true}, NULL, &graph, &error) !=
            WJ_OK ||
        wj_graph_build(graph, NULL, &error) != WJ_OK)
        fail_msg("%s", error.message);
    return graph;
}

static void play(wj_player *player, float level)
{
    const size_t count = (size_t)player->plan->inputs * player->plan->format.period;
    for (size_t i = 0; i < count; i++)
        player->plan->input[i] = level * wj_random(1, engine.host_clock * count + i);
    assert_ok(wj_player_play(player, &error));
}

// Returns whether there was any sound.
static bool play_beside_a_new_one(const example *node, wj_player *used, uint32_t periods, float level)
{
    wj_graph *graph = build(node);
    wj_player fresh = wj_player_of(&graph->plan);
    const size_t count = (size_t)used->plan->outputs * node->period;
    bool has_sound = false;
    for (uint32_t i = 0; i < periods; i++) {
        play(used, level);
        engine.host_clock--;
        play(&fresh, level);
        assert_memory_equal(used->plan->output, fresh.plan->output, count * sizeof(float));
        has_sound |= used->plan->output[0] != 0;
    }
    wj_graph_free(graph);
    return has_sound;
}

// The resets fall at many places of a convolution's blocks, and some follow closely on the one before.
static void sounds_like_new(void **state)
{
    const example *node = *state;
    const uint32_t whole = node->memory_frames / node->period + 2;
    write_files(node->inputs);
    wj_graph *graph = build(node);
    wj_player used = wj_player_of(&graph->plan);
    for (uint32_t i = 0; i < whole; i++)
        play(&used, 1e38F); // what overflows must not outlast a reset either
    for (uint32_t round = 0; round < 8; round++) {
        assert_ok(wj_player_reset(&used, &error));
        assert_true(play_beside_a_new_one(node, &used, whole + round * 37, 1));
        while (round < 2 && engine.host_clock % 256 != 255 * round) // a block's first period, and its last
            play(&used, 1);
        if (round >= 2) {
            assert_ok(wj_player_reset(&used, &error));
            play_beside_a_new_one(node, &used, round - 1, 1);
        }
    }
    assert_ok(wj_player_reset(&used, &error));
    assert_false(play_beside_a_new_one(node, &used, whole, 0));
    wj_graph_free(graph);
}

static void print_time(void **state)
{
    const example *node = *state;
    write_files(node->inputs);
    wj_graph *graph = build(node);
    wj_player player = wj_player_of(&graph->plan);
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < 9; round++) {
        play(&player, 1);
        const int64_t start_ns = wj_now_ns();
        assert_ok(wj_store_reset(&graph->vertices->instance->store, NULL, &error));
        const int64_t ns = wj_now_ns() - start_ns;
        least_ns = ns < least_ns ? ns : least_ns;
    }
    print_message("%-36s %8.1f us\n", node->name, (double)least_ns / 1e3);
    wj_graph_free(graph);
}

static int start(void **state)
{
    (void)state;
    wj_flush_subnormals();
    return setenv("WARPJACK_THREADS", "1", 1) || wj_engine_init(&engine, &wj_cpu_backend, &error) ||
           wj_engine_open(&engine, &error) || wj_engine_attach_loader(&engine, &error);
}

static int stop(void **state)
{
    (void)state;
    wj_engine_close(&engine);
    return 0;
}

int main(int count, char **arguments)
{
    (void)arguments;
    struct CMUnitTest checks[sizeof small / sizeof *small], timings[sizeof large / sizeof *large];
    for (size_t i = 0; i < sizeof small / sizeof *small; i++)
        checks[i] = (struct CMUnitTest){small[i].name, sounds_like_new, .initial_state = (void *)&small[i]};
    for (size_t i = 0; i < sizeof large / sizeof *large; i++)
        timings[i] = (struct CMUnitTest){large[i].name, print_time, .initial_state = (void *)&large[i]};
    return count > 1 ? cmocka_run_group_tests(timings, start, stop)
                     : cmocka_run_group_tests(checks, start, stop);
}
