// The swap of graphs: what may be offered, primed and freed, and when.
#include "engine/post.h"
#include "engine/values.h"
#include "rig.h"
#include "session/swap.h"

static const char plain[] = "{version: 1, inputs: 1, output: [n], nodes: {n: {plugin: gain}}}";
static const char wider[] = "{version: 1, inputs: 1, output: [n, n], nodes: {n: {plugin: gain}}}";
static const char room[] =
    "{version: 1, inputs: 1, nodes: {n: {plugin: convolve, noise: {seconds: 0.05, seed: 1}}}}";
static const char hall[] =
    "{version: 1, inputs: 1, nodes: {n: {plugin: convolve, noise: {seconds: 0.05, seed: 2}}}}";

static const char counter[] =
    "{version: 1, nodes: {n: {plugin: accumulator, lanes: 2, increment: 1, limit: 1e9}}}";

static wj_swap swap;

// Returns whether the loader had work.
static bool run_loader(void)
{
    wj_job loader = {0};
    const bool has_work = wj_swap_start_job(&swap, &loader);
    assert_true(!has_work || (wj_job_collect(&loader, true) && loader.error.status == WJ_OK));
    return has_work;
}

static void offer(wj_stage *stage)
{
    stage->graph->outgoing = swap.current ? swap.current->graph : NULL;
    stage->graph->is_held = stage->bridge.mismatch;
    wj_swap_offer(&swap, stage);
}

static void play(int periods)
{
    while (periods-- > 0)
        tick();
}

static void start_with(const char *text)
{
    start_engine(0);
    swap = (wj_swap){&rig.live};
    offer(build_stage(text, NULL));
    tick();
    assert_true(run_loader() && wj_swap_is_idle(&swap));
}

static int finish(void **state)
{
    assert_ok(wj_swap_finish(&swap, &rig.error));
    wj_swap_free(&swap);
    return stop(state);
}

static void the_old_graph_is_freed_only_when_its_fade_has_ended(void **state)
{
    (void)state;
    start_with(plain);
    offer(build_stage(plain, swap.current));
    assert_false(wj_swap_is_idle(&swap) || run_loader());
    tick();
    assert_true(run_loader() && wj_swap_is_idle(&swap));
    assert_int_equal(swap.retired_count, 1);
    assert_int_equal(swap.current->graph->vertices->instance->references, 2);

    play(20);
    assert_true(run_loader());
    assert_int_equal(swap.retired_count, 0);
    assert_int_equal(swap.current->graph->vertices->instance->references, 1);
    assert_null(swap.current->graph->outgoing);
    assert_counts_from(rig.out[0], (rig.periods - 1) * PERIOD + 1);
}

static void a_stage_waits_for_its_time(void **state)
{
    (void)state;
    start_with(plain);
    wj_stage *stage = build_stage(plain, swap.current);
    stage->due_ns = time_of(4.5);
    offer(stage);
    play(4);
    assert_ptr_not_equal(rig.live.handover.current, stage);
    tick();
    assert_ptr_equal(rig.live.handover.current, stage);
}

// Resets `counter` for period 4 and reloads it, while a value is on its way for this period.
static void reset_and_reload(double value_period)
{
    start_with(counter);
    wj_graph *old = swap.current->graph;
    wj_stage *stage = build_stage(counter, swap.current);
    assert_ok(wj_graph_reset_node(old, 0, time_of(4), &rig.error));
    set(old, "n/start/2", 5, time_of(value_period));
    assert_true(wj_graph_post(old));
    stage->due_ns = old->last_due_ns;
    offer(stage);
    for (int n = 1; n < 10; n++) {
        tick();
        assert_counts_from(rig.out[0], (n < 4 ? n : n - 4) * PERIOD + 1);
    }
    assert_ptr_equal(rig.live.handover.current, stage);
}

static void a_reload_does_not_hasten_a_timed_reset(void **state)
{
    (void)state;
    reset_and_reload(2);
}

static void a_reload_does_not_repeat_a_timed_reset(void **state)
{
    (void)state;
    reset_and_reload(7);
}

static void a_reset_that_the_old_graph_never_played_comes_with_the_new(void **state)
{
    (void)state;
    start_with(counter);
    wj_stage *stage = build_stage(counter, swap.current);
    for (int n = 1; wj_graph_post(swap.current->graph); n++) // fills the queue
        set(swap.current->graph, "n/start/2", n, WJ_AT_ONCE);
    assert_ok(wj_graph_reset_node(swap.current->graph, 0, WJ_AT_ONCE, &rig.error));
    offer(stage);
    tick();
    assert_counts_from(rig.out[0], 1);
}

static void other_wiring_waits_in_silence_and_keeps_its_values_until_then(void **state)
{
    (void)state;
    start_with(plain);
    wj_stage *stage = build_stage(wider, swap.current);
    set(stage->graph, "n/gain_db", 20, WJ_AT_ONCE);
    offer(stage);
    for (int n = 0; n < 60; n++) {
        assert_false(wj_graph_post(stage->graph));
        tick();
        assert_true(rig.out[0][0] <= rig.in[0]);
    }
    assert_ptr_equal(rig.live.handover.silenced, stage);
    assert_counts_from(rig.out[0], -PERIOD);

    wj_graph_end_hold(stage->graph);
    stage->holds_silence = false;
    play(40);
    assert_true(rig.out[1][0] == 10 * rig.in[0]);
}

static void a_filter_is_offered_only_when_it_has_heard_its_length(void **state)
{
    (void)state;
    start_with(room);
    wj_stage *stage = build_stage(hall, swap.current);
    while (!wj_swap_prime(&swap, stage, false) && rig.periods < 1000)
        tick();
    assert_in_range(rig.periods * PERIOD, 2400, 4800);
    offer(stage);
    play(60);
    assert_ptr_equal(rig.live.handover.settled, stage);
}

static void a_primed_stage_that_is_withdrawn_is_freed_only_when_it_is_out_of_use(void **state)
{
    (void)state;
    start_with(room);
    wj_stage *stage = build_stage(hall, swap.current);
    while (!wj_swap_prime(&swap, stage, true))
        tick();
    wj_swap_discard(&swap, stage);
    assert_false(run_loader() || wj_swap_is_idle(&swap));
    tick();
    assert_true(run_loader() && wj_swap_is_idle(&swap));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_old_graph_is_freed_only_when_its_fade_has_ended, finish),
        cmocka_unit_test_teardown(a_stage_waits_for_its_time, finish),
        cmocka_unit_test_teardown(a_reload_does_not_hasten_a_timed_reset, finish),
        cmocka_unit_test_teardown(a_reload_does_not_repeat_a_timed_reset, finish),
        cmocka_unit_test_teardown(a_reset_that_the_old_graph_never_played_comes_with_the_new, finish),
        cmocka_unit_test_teardown(other_wiring_waits_in_silence_and_keeps_its_values_until_then, finish),
        cmocka_unit_test_teardown(a_filter_is_offered_only_when_it_has_heard_its_length, finish),
        cmocka_unit_test_teardown(a_primed_stage_that_is_withdrawn_is_freed_only_when_it_is_out_of_use,
                                  finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
