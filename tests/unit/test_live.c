// The live clock against a device that is late, stalls and faults on demand.
#include "engine/post.h"
#include "engine/values.h"
#include "plugins/builtin.h"
#include "rig.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char counter[] = "{version: 1, nodes: {n: {plugin: accumulator, increment: 1, limit: 1e9}}}";

static void a_preset_of_device_nodes_is_one_segment(void **state)
{
    (void)state;
    start("{version: 1, inputs: 1, nodes: {a: {plugin: gain}, b: {plugin: gain}}}", 0);
    tick();
    assert_int_equal(rig.stage->graph->plan.program.segment_count, 1);
    assert_counts_from(rig.out[0], 1);
}

static void a_host_node_between_device_nodes_is_crossed_and_aligned(void **state)
{
    (void)state;
    start("{version: 1, inputs: 1, output: [c, in], nodes: {a: {plugin: gain},"
          " b: {plugin: limiter, ceiling_db: 90, lookahead_ms: 2}, c: {plugin: gain}}}",
          0);
    assert_int_equal(rig.stage->graph->plan.program.segment_count, 3);
    for (int n = 0; n < 5; n++) {
        tick();
        assert_counts_from(rig.out[0], n * PERIOD + 1 - 96);
        assert_counts_from(rig.out[1], n * PERIOD + 1 - 96);
    }
}

static void late_periods_die_away_and_are_still_computed(void **state)
{
    (void)state;
    start(counter, 0);
    tick();
    fake.is_stalled = true;
    float last = PERIOD;
    for (int n = 0; n < 50; n++) {
        tick();
        for (int i = 0; i < PERIOD; last = rig.out[0][i++])
            assert_true(rig.out[0][i] <= last && last - rig.out[0][i] < 0.02F * PERIOD);
    }
    assert_true(last == 0);
    assert_true(rig.live.stats.late >= 50);

    resume();
    tick();
    tick();
    assert_counts_from(rig.out[0], 52 * PERIOD + 1);
    assert_int_equal(rig.live.overruns, 0);
}

static void past_the_backlog_the_state_is_reset(void **state)
{
    (void)state;
    start(counter, 0);
    fake.is_stalled = true;
    for (uint32_t n = 0; n <= rig.stage->backlog.capacity; n++)
        tick();
    resume();
    tick();
    tick();
    assert_counts_from(rig.out[0], PERIOD + 1);
    assert_int_equal(rig.live.overruns, 1);
}

static void a_pipeline_hides_a_stall_of_its_length(void **state)
{
    (void)state;
    start(counter, 3);
    for (int n = 0; n < 20; n++) {
        if (n % 4 == 0)
            fake.is_stalled = true;
        if (n % 4 == 3)
            resume();
        tick();
        assert_counts_from(rig.out[0], (n - 3) * PERIOD + 1);
    }
    assert_int_equal(wj_live_latency(&rig.live, rig.stage->graph), 3 * PERIOD);
}

static void a_late_device_reads_the_coefficients_of_its_own_period(void **state)
{
    (void)state;
    start(counter, 0);
    wj_graph *graph = rig.stage->graph;
    set(graph, "n/increment", 2, WJ_AT_ONCE);
    assert_true(wj_graph_post(graph));
    fake.is_stalled = true;
    tick();
    set(graph, "n/increment", 0, WJ_AT_ONCE);
    assert_true(wj_graph_post(graph));

    resume();
    tick();
    tick();
    assert_true(rig.out[0][0] == 2 * PERIOD && rig.out[0][PERIOD - 1] == 2 * PERIOD);
}

static void an_offered_stage_sounds_in_the_next_period(void **state)
{
    (void)state;
    static const char other[] = "{version: 1, inputs: 1, nodes: {n: {plugin: gain}}}";
    start(other, 0);
    tick();
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    wj_stage *first = rig.stage;
    const wj_preset_source source = {"test", other, wj_builtin_plugins, NULL, (const char *[]){"n/mute=1"},
                                     1};
    assert_ok(wj_preset_load(&source, &preset, &rig.error));
    assert_ok(wj_graph_plan(&rig.engine, preset, first->graph->format, first->graph, &graph, &rig.error));
    assert_ok(wj_stage_build(graph, first->graph, false, 0, &rig.stage, &rig.error));
    assert_ptr_equal(graph->vertices->instance, first->graph->vertices->instance);
    rig.stage->fade_ms = WJ_DEFAULT_FADE_MS;
    assert_ok(wj_graph_reset_node(first->graph, 0, WJ_AT_ONCE, &rig.error));
    assert_true(wj_graph_post(first->graph));
    graph->outgoing = first->graph;
    wj_graph_post_all(graph);

    rig.live.handover.offered = rig.stage;
    tick();
    assert_counts_from(rig.out[0], -PERIOD); // only the reset that was carried over skips the ramp
    while (rig.live.handover.settled != rig.stage && rig.periods < 20)
        tick();
    assert_ptr_equal(rig.live.handover.settled, rig.stage);
    wj_stage_free(first);
    tick();
    assert_counts_from(rig.out[0], -PERIOD);
}

// Offers the same nodes with a second output, which takes a fade through silence. Returns the old stage.
static wj_stage *start_widening(const char *nodes, uint32_t pipeline)
{
    char text[256];
    snprintf(text, sizeof text, "{version: 1, inputs: 1, output: [n], nodes: {%s}}", nodes);
    start(text, pipeline);
    tick();

    wj_stage *first = rig.stage;
    snprintf(text, sizeof text, "{version: 1, inputs: 1, output: [n, n], nodes: {%s}}", nodes);
    rig.live.handover.offered = rig.stage = build_stage(text, first);
    return first;
}

// A kept node that missed periods would hold the gap in its state, and echo it once the sound is back.
static void a_kept_node_gets_every_period_when_a_late_device_fades_through_silence(void **state)
{
    (void)state;
    enum { PIPELINE = 2, DELAY = 75 }; // in periods
    wj_stage *first = start_widening("d: {plugin: delay, delay_ms: 100}, n: {plugin: gain}", PIPELINE);
    const int latency = (int)first->graph->output.latency;

    // The device stays two periods behind, which the pipeline hides.
    fake.is_stalled = true;
    tick();
    tick();
    while (rig.periods < 2 * DELAY) {
        fake_device_catch_up();
        tick();
        if (rig.periods > DELAY + PIPELINE + 1)
            assert_counts_from(rig.out[1], (rig.periods - 1 - PIPELINE - DELAY) * PERIOD + 1 - latency);
    }
    resume();
    assert_ptr_equal(rig.live.handover.settled, rig.stage);
    wj_stage_free(first);
}

static void an_overflow_is_counted_wherever_it_falls_in_a_fade_through_silence(void **state)
{
    for (int onset = 1; onset < 40; onset++) {
        wj_stage *first = start_widening("n: {plugin: gain}", 0);
        while (rig.periods < onset)
            tick();
        fake.is_stalled = true;
        for (uint32_t n = 0; n <= rig.stage->backlog.capacity; n++)
            tick();
        resume();
        for (int n = 0; n < 40; n++)
            tick();
        assert_int_equal(rig.live.overruns, 1);
        assert_counts_from(rig.out[1], (rig.periods - 1) * PERIOD + 1);
        wj_stage_free(first);
        stop(state);
    }
}

static void a_fault_stops_the_sound_with_its_reason(void **state)
{
    (void)state;
    start(counter, 0);
    tick();
    fake.is_stalled = fake.has_faulted = true;
    tick();
    assert_true(rig.live.has_stopped);
    assert_string_equal(rig.live.error.message, "the device has faulted");
    assert_counts_from(rig.out[0], -PERIOD);
}

static void each_period_but_the_first_is_launched_ahead_and_a_rest_leaves_the_device_idle(void **state)
{
    (void)state;
    start(counter, 0);
    for (int n = 0; n < 10; n++)
        tick();
    assert_int_equal(fake.launches_in_period, 1);
    assert_true(fake.is_waiting);
    wj_live_idle(&rig.live);
    assert_false(fake.is_waiting);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_preset_of_device_nodes_is_one_segment, stop),
        cmocka_unit_test_teardown(a_host_node_between_device_nodes_is_crossed_and_aligned, stop),
        cmocka_unit_test_teardown(late_periods_die_away_and_are_still_computed, stop),
        cmocka_unit_test_teardown(past_the_backlog_the_state_is_reset, stop),
        cmocka_unit_test_teardown(a_pipeline_hides_a_stall_of_its_length, stop),
        cmocka_unit_test_teardown(a_late_device_reads_the_coefficients_of_its_own_period, stop),
        cmocka_unit_test_teardown(an_offered_stage_sounds_in_the_next_period, stop),
        cmocka_unit_test_teardown(a_kept_node_gets_every_period_when_a_late_device_fades_through_silence,
                                  stop),
        cmocka_unit_test(an_overflow_is_counted_wherever_it_falls_in_a_fade_through_silence),
        cmocka_unit_test_teardown(a_fault_stops_the_sound_with_its_reason, stop),
        cmocka_unit_test_teardown(
            each_period_but_the_first_is_launched_ahead_and_a_rest_leaves_the_device_idle, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
