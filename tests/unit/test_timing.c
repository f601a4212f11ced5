// Timed values, from wj_graph_set to the samples.
#include "dsp/random.h"
#include "engine/post.h"
#include "engine/values.h"
#include "rig.h"

#include <math.h>

// An accumulator takes a new increment at once, so the slope of its output tells which one a period had.
static const char counters[] =
    "{version: 1, nodes: {n: {plugin: accumulator, lanes: 2, increment: 0, limit: 1e9}}}";

static float slope(int channel)
{
    return rig.out[channel][1] - rig.out[channel][0];
}

static void tick_and_expect(float first, float second)
{
    assert_true(wj_graph_post(rig.stage->graph));
    tick();
    assert_true(slope(0) == first && slope(1) == second);
}

static void several_times_share_a_period_and_the_latest_wins(void **state)
{
    (void)state;
    start(counters, 0);
    wj_graph *graph = rig.stage->graph;
    set(graph, "n/increment/1", 3, time_of(1));
    set(graph, "n/increment/1", 2, time_of(0.9));
    set(graph, "n/increment/2", 5, time_of(0.1));
    set(graph, "n/increment/2", 6, time_of(1.001));
    tick_and_expect(0, 0);
    tick_and_expect(3, 5);
    tick_and_expect(3, 6);
}

static void an_untimed_value_passes_a_timed_one_and_outlasts_it(void **state)
{
    (void)state;
    start(counters, 0);
    set(rig.stage->graph, "n/increment/1", 1, time_of(3));
    tick_and_expect(0, 0);
    set(rig.stage->graph, "n/increment/2", 2, WJ_AT_ONCE);
    tick_and_expect(0, 2);
    set(rig.stage->graph, "n/increment/1", 7, WJ_AT_ONCE);
    tick_and_expect(7, 2);
    tick_and_expect(1, 2);
}

static void a_reset_waits_for_its_time_and_happens_once(void **state)
{
    (void)state;
    start(counters, 0);
    set(rig.stage->graph, "n/increment", 1, WJ_AT_ONCE);
    assert_ok(wj_graph_reset_node(rig.stage->graph, 0, time_of(1.5), &rig.error));
    for (int n = 0; n < 4; n++) {
        tick_and_expect(1, 1);
        assert_counts_from(rig.out[0], n % 2 * PERIOD + 1);
    }
}

static void a_late_device_keeps_each_value_with_its_period(void **state)
{
    (void)state;
    start(counters, 3);
    set(rig.stage->graph, "n/increment", 1, time_of(2));
    assert_true(wj_graph_post(rig.stage->graph));
    fake.is_stalled = true;
    for (int n = 0; n < 7; n++) {
        if (n == 3)
            resume();
        tick();
        assert_counts_from(rig.out[0], (n - 5) * PERIOD + 1);
    }
}

static void the_last_value_arrives_however_many_were_set_while_nothing_played(void **state)
{
    (void)state;
    start(counters, 0);
    bool has_room = true;
    for (int n = 1; n <= 10000; n++) {
        set(rig.stage->graph, "n/increment/2", n, WJ_AT_ONCE);
        has_room = wj_graph_post(rig.stage->graph);
    }
    assert_false(has_room);
    tick();
    assert_ok(wj_graph_reset_node(rig.stage->graph, 0, WJ_AT_ONCE, &rig.error));
    tick_and_expect(0, 10000);
}

// The coefficients of so many lanes fill the queue with a few commands.
static void more_timed_values_than_the_queue_holds_stop_nothing_that_is_due(void **state)
{
    (void)state;
    start("{version: 1, output: [n.1, n.2], nodes: {n: {plugin: accumulator, lanes: 2048, increment: 0, "
          "limit: 1e9}}}",
          0);
    for (int n = 1; n <= 20; n++)
        set(rig.stage->graph, "n/increment", n, time_of(n));
    set(rig.stage->graph, "n/increment/2", 50, WJ_AT_ONCE);
    for (int n = 0; n <= 20; n++) {
        wj_graph_post(rig.stage->graph);
        tick();
        assert_true(slope(0) == (float)n && slope(1) == (float)(n ? n : 50));
    }
}

static uint32_t pick(uint32_t count)
{
    static uint64_t draws;
    return (uint32_t)(fabsf(wj_random(18, draws++)) * 1e6F) % count;
}

// The model: a period has the value with the latest time that is not after its beginning.
static void a_thousand_values_at_random_times_each_land_in_their_period(void **state)
{
    (void)state;
    enum { PERIODS = 1000, MOST_AHEAD = 12, STEPS = 1 << 10 };
    static struct {
        int time;
        float value;
    } landing[2][PERIODS + MOST_AHEAD];
    float expected[2] = {0};
    start(counters, 0);
    for (int n = 0; n < PERIODS; n++) {
        for (uint32_t count = pick(4); count > 0; count--) {
            const int channel = (int)pick(2), time = (n - 1) * STEPS + 1 + (int)pick(MOST_AHEAD * STEPS);
            const int period = (time + STEPS - 1) / STEPS;
            const float value = (float)(1 + pick(9));
            set(rig.stage->graph, channel ? "n/increment/2" : "n/increment/1", value,
                time_of((double)time / STEPS));
            if (landing[channel][period].value == 0 || time >= landing[channel][period].time) {
                landing[channel][period].time = time;
                landing[channel][period].value = value;
            }
        }
        for (int channel = 0; channel < 2; channel++)
            expected[channel] = landing[channel][n].value > 0 ? landing[channel][n].value : expected[channel];
        tick_and_expect(expected[0], expected[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(several_times_share_a_period_and_the_latest_wins, stop),
        cmocka_unit_test_teardown(an_untimed_value_passes_a_timed_one_and_outlasts_it, stop),
        cmocka_unit_test_teardown(a_reset_waits_for_its_time_and_happens_once, stop),
        cmocka_unit_test_teardown(a_late_device_keeps_each_value_with_its_period, stop),
        cmocka_unit_test_teardown(the_last_value_arrives_however_many_were_set_while_nothing_played, stop),
        cmocka_unit_test_teardown(more_timed_values_than_the_queue_holds_stop_nothing_that_is_due, stop),
        cmocka_unit_test_teardown(a_thousand_values_at_random_times_each_land_in_their_period, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
