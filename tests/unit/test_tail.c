// A matrix whose tail is on workers, beside the same on one thread. The test decides when a worker is late.
#include "base/clock.h"
#include "dsp/random.h"
#include "engine/graph.h"
#include "engine/player.h"
#include "plugins/builtin.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

// At this rate, a small matrix is too much for one core.
enum { RATE_HZ = 768000, PERIOD = 100, CHANNELS = 8, BLOCK = 81, FILTER = 768 }; // the last two in periods
static const char text[] =
    "{version: 1, inputs: 8, nodes: {room: {plugin: convolve, noise: {seconds: 0.1}}}}";

static wj_engine engine;
static wj_error error;
static wj_graph *alone_graph, *helped_graph;
static wj_player alone, helped;
static wj_host host;
static atomic_bool workers_are_held;
static atomic_uint warnings;
static bool was_reported;
static unsigned reported_periods;
static _Thread_local bool is_process_thread;

static wj_status run_fft(wj_node *node, wj_fft *fft, void *in, void *out)
{
    while (!is_process_thread && workers_are_held)
        wj_sleep_us(100);
    return wj_host_services.run_fft(node, fft, in, out);
}

static bool may_wait(const wj_node *node)
{
    (void)node;
    return !workers_are_held;
}

static void warn(wj_node *node, const char *format, ...)
{
    (void)node, (void)format;
    warnings++;
}

static void report_late_worker(wj_node *node)
{
    (void)node;
    was_reported = true;
}

static wj_graph *build(const char *threads)
{
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    assert_int_equal(setenv("WARPJACK_THREADS", threads, 1), 0);
    assert_ok(wj_preset_load(&(wj_preset_source){"test", text, wj_builtin_plugins}, &preset, &error));
    assert_ok(wj_graph_plan(&engine, preset, (wj_format){RATE_HZ, PERIOD, true}, NULL, &graph, &error));
    assert_ok(wj_graph_build(graph, NULL, &error));
    for (size_t i = 0; i < preset->node_count; i++)
        graph->vertices[i].instance->node.host = &host;
    return graph;
}

// Returns the number of periods in which the two differ. One in which they differ by more than rounding must
// have been reported.
static unsigned play(unsigned periods)
{
    unsigned differing = 0;
    for (const size_t count = (size_t)CHANNELS * PERIOD; periods > 0; periods--) {
        for (size_t i = 0; i < count; i++)
            alone.plan->input[i] = helped.plan->input[i] = wj_random(1, engine.host_clock * count + i);
        assert_ok(wj_player_play(&alone, &error));
        engine.host_clock--;
        was_reported = false;
        assert_ok(wj_player_play(&helped, &error));
        float distance = 0;
        for (size_t i = 0; i < count; i++)
            distance += fabsf(alone.plan->output[i] - helped.plan->output[i]);
        assert_true(was_reported || distance < 1e-6F * (float)count);
        differing += distance != 0;
        reported_periods += was_reported;
    }
    return differing;
}

static void reset(void)
{
    assert_ok(wj_player_reset(&alone, &error));
    assert_ok(wj_player_reset(&helped, &error));
}

static int start(void **state)
{
    (void)state;
    is_process_thread = true;
    warnings = reported_periods = 0;
    host = wj_host_services;
    host.run_fft = run_fft;
    host.may_wait = may_wait;
    host.warn = warn;
    host.report_late_worker = report_late_worker;
    assert_ok(wj_engine_init(&engine, &wj_cpu_backend, &error));
    assert_ok(wj_engine_open(&engine, &error));
    assert_ok(wj_engine_attach_loader(&engine, &error));
    engine.host_clock = 1234;
    alone_graph = build("1");
    alone = wj_player_of(&alone_graph->plan);
    helped_graph = build("4");
    helped = wj_player_of(&helped_graph->plan);
    return 0;
}

static int stop(void **state)
{
    (void)state;
    workers_are_held = false;
    wj_graph_free(alone_graph);
    wj_graph_free(helped_graph);
    wj_engine_close(&engine);
    return 0;
}

static void a_reset_at_any_phase_gives_the_same_bits(void **state)
{
    (void)state;
    const unsigned phases[] = {0, 1, BLOCK / 2, BLOCK - 1};
    for (size_t i = 0; i < sizeof phases / sizeof *phases; i++) {
        assert_int_equal(play(4 * BLOCK - (unsigned)(engine.host_clock % BLOCK) + phases[i]), 0);
        reset();
    }
    assert_int_equal(play(3 * BLOCK), 0);
    assert_int_equal(warnings, 0);
    assert_int_equal(reported_periods, 0);
}

static void a_late_worker_tells_and_catches_up(void **state)
{
    (void)state;
    assert_int_equal(play(BLOCK), 0);
    workers_are_held = true;
    const unsigned lacking = play(5 * BLOCK / 2);
    assert_true(lacking > 0);
    workers_are_held = false;
    assert_int_equal(play(3 * BLOCK), 0);
    assert_int_equal(reported_periods, lacking);
    assert_true(warnings > 0);
}

static void a_worker_that_lost_input_tells_and_starts_again(void **state)
{
    (void)state;
    workers_are_held = true;
    assert_true(play(6 * BLOCK) > 0);
    workers_are_held = false;
    assert_true(play(FILTER) > FILTER / 2);
    play(3 * BLOCK);
    reported_periods = 0;
    assert_int_equal(play(BLOCK), 0);
    assert_int_equal(reported_periods, 0);
    assert_true(warnings > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_reset_at_any_phase_gives_the_same_bits, start, stop),
        cmocka_unit_test_setup_teardown(a_late_worker_tells_and_catches_up, start, stop),
        cmocka_unit_test_setup_teardown(a_worker_that_lost_input_tells_and_starts_again, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
