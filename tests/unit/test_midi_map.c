// The MIDI mapper on a clock of our own: 14-bit controllers, pick-up, buttons and learning.
#include "rig.h"

#include "control/learn.h"
#include "control/osc.h"

#include <string.h>

// The ranges make `hz` read as the 14-bit position plus 100, and `gain_db` as the 7-bit one less 127.
static const char preset[] = "version: 1\n"
                             "inputs: 1\n"
                             "nodes:\n"
                             "  tone: {plugin: eq, bands: [{hz: 10000}]}\n"
                             "  level: {plugin: gain, gain_db: -27}\n"
                             "  free: {plugin: gain, gain_db: -27, limits: {gain_db: [-127, 0]}}\n"
                             "midi:\n"
                             "  map:\n"
                             "  - {cc14: 1, to: tone/bands/1/hz, range: [100, 16483], curve: linear}\n"
                             "  - {cc: 7, to: level/gain_db, range: [-127, 0], pickup: true}\n"
                             "  - {cc: 8, to: level/gain_db, range: [-127, 0]}\n"
                             "  - {cc: 64, to: level/mute, toggle: true}\n";

static wj_osc osc;
static wj_midi_mapper mapper;
static wj_learnt learnt;

static int begin(void **state)
{
    (void)state;
    start(preset, 0);
    memset(&mapper, 0, sizeof mapper);
    memset(&learnt, 0, sizeof learnt);
    const wj_osc_host host = {.mute = &rig.live.mute, .volume_db = &rig.live.volume_db, .learnt = &learnt};
    assert_ok(wj_osc_open(&osc, "off", host, &rig.error));
    osc.graph = rig.stage->graph;
    osc.render_ns = WJ_NS_PER_S;
    mapper.osc = &osc;
    return 0;
}

static int end(void **state)
{
    assert_ok(mapper.refusal.status);
    wj_osc_close(&osc);
    return stop(state);
}

static void wait_ms(int ms)
{
    osc.render_ns += ms * WJ_NS_PER_MS;
    wj_midi_mapper_flush(&mapper);
}

static void take(int status, int number, int value)
{
    wj_midi_mapper_take(&mapper, &(wj_midi_event){0, 3, {(uint8_t)status, (uint8_t)number, (uint8_t)value}});
}

// Each message has a turn of the control loop to itself.
static void cc(int number, int value)
{
    take(WJ_CONTROLLER, number, value);
    wait_ms(1);
}

static int get(const char *address)
{
    wj_target target;
    assert_ok(wj_preset_resolve(osc.graph->preset, address, &target, &rig.error));
    return (int)lround(wj_number(target.value));
}

static int wide(void)
{
    return get("tone/bands/1/hz") - 100;
}

// Sweeps down and up across two coarse steps. After every message, the value is the old position or the new.
static void sweep(bool is_fine_first, bool omits_halves)
{
    const int top = 66 * 128 + 10, bottom = 63 * 128 + 90;
    int now = wide();
    for (int step = 0; step <= 2 * (top - bottom); step += 2) {
        const int next = bottom + abs(top - bottom - step), coarse = next >> 7, fine = next & 127;
        const bool has_coarse = !omits_halves || step == 0 || coarse != now >> 7;
        const bool has_fine = !omits_halves || !has_coarse || fine != 0;
        if (is_fine_first)
            cc(33, fine);
        else if (has_coarse)
            cc(1, coarse);
        assert_int_equal(wide(), now);
        if (is_fine_first)
            cc(1, coarse);
        else if (has_fine)
            cc(33, fine);
        else
            wait_ms(20);
        assert_int_equal(wide(), now = next);
    }
}

static void test_pairs_with_the_coarse_half_first(void **state)
{
    (void)state;
    sweep(false, false);
}

static void test_pairs_that_leave_halves_out(void **state)
{
    (void)state;
    sweep(false, true);
}

static void test_pairs_with_the_fine_half_first(void **state)
{
    (void)state;
    sweep(true, false);
}

static void test_pairs_that_are_joined_in_the_middle(void **state)
{
    (void)state;
    cc(1, 10); // the end of a pair whose fine half was missed
    cc(33, 5);
    cc(1, 10);
    wait_ms(20);
    assert_int_equal(wide(), 10 * 128 + 5);
    sweep(true, false);
}

static void test_a_coarse_half_alone_reaches_both_ends(void **state)
{
    (void)state;
    cc(1, 127);
    wait_ms(20);
    assert_int_equal(wide(), 16383);
    cc(1, 0);
    assert_int_equal(wide(), 0);
}

static void test_a_fine_half_alone_has_no_position(void **state)
{
    (void)state;
    cc(33, 1);
    cc(33, 2);
    wait_ms(20);
    assert_int_equal(wide(), 9900);
    sweep(false, true);
}

static void test_a_fader_picks_up_and_lets_go(void **state)
{
    (void)state;
    const struct {
        int set_elsewhere_db, position, level_db;
    } steps[] = {{0, 127, -27}, {0, 110, -27}, {0, 90, -37}, {0, 127, 0},    {0, 60, -67},     {0, 0, -127},
                 {-60, 1, -60}, {0, 60, -60},  {0, 66, -61}, {0, 20, -107},  {-120, 21, -120}, {0, 127, -120},
                 {0, 0, -120},  {0, 10, -117}, {0, 0, -127}, {-140, 50, -77}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (steps[i].set_elsewhere_db)
            set(osc.graph, "level/gain_db", steps[i].set_elsewhere_db, WJ_AT_ONCE);
        cc(7, steps[i].position);
        assert_int_equal(get("level/gain_db"), steps[i].level_db);
    }
}

static void test_without_pickup_only_a_large_rise_of_a_gain_glides(void **state)
{
    (void)state;
    osc.render_ns = 0; // as in a live run. Nothing here moves the ramps.
    const struct {
        int position, level_db;
    } at_once[] = {{105, -22}, {127, 0}, {10, -117}};
    for (size_t i = 0; i < sizeof at_once / sizeof *at_once; i++) {
        take(WJ_CONTROLLER, 8, at_once[i].position);
        wj_midi_mapper_flush(&mapper);
        assert_int_equal(get("level/gain_db"), at_once[i].level_db);
    }
    assert_null(osc.ramps.first);
    take(WJ_CONTROLLER + 1, 8, 127); // a fader that has not been heard from
    wj_midi_mapper_flush(&mapper);
    assert_int_equal(get("level/gain_db"), -117);
    assert_non_null(osc.ramps.first);
    assert_float_equal(osc.ramps.first->goal, 0, 1e-6);
    assert_int_equal(llround((double)(osc.ramps.first->end_ns - osc.ramps.first->start_ns) / 1e6),
                     117 * 1000 / 30);
}

static void test_the_moves_of_one_turn_are_one_change(void **state)
{
    (void)state;
    for (int i = 0; i <= 10000; i++)
        take(WJ_CONTROLLER, 7, abs(i % 254 - 127)); // they pass the value, and end far from it
    wait_ms(1);
    assert_int_equal(get("level/gain_db"), abs(10000 % 254 - 127) - 127);
    assert_int_equal(osc.changes, 1);
}

static void test_a_pedal_is_pressed_once_and_a_button_needs_no_release(void **state)
{
    (void)state;
    for (int value = 0; value < 255; value++)
        take(WJ_CONTROLLER, 64, 127 - abs(127 - value));
    assert_int_equal(osc.changes, 1);
    for (int presses = 1; presses < 4; presses++) {
        cc(64, 127);
        assert_int_equal(get("level/mute"), presses % 2 == 0);
    }
}

static void learn(const char *address)
{
    assert_ok(wj_call_learn(&(wj_call){&osc, .message = &(wj_message){"/host/learn", 1, .text = address}}));
}

static void assert_learnt(const char *control, bool toggles)
{
    assert_int_equal(learnt.count, 1);
    assert_string_equal(wj_say_midi_control(learnt.controls->control).text, control);
    assert_int_equal(learnt.controls->toggles, toggles);
    assert_string_equal(osc.learning.to, "");
}

static void test_learning_tells_the_kinds_of_fader_apart(void **state)
{
    (void)state;
    learn("free/gain_db");
    take(WJ_NOTE_ON, 104, 127); // a touch
    cc(WJ_ALL_NOTES_OFF, 0);
    cc(7, 127); // the preset's
    cc(2, 127);
    wait_ms(400);
    assert_learnt("cc 2 on channel 1", false);
    assert_int_equal(get("free/gain_db"), -27);

    learn("free/gain_db");
    for (int fine = 0; fine < 128; fine++)
        cc(35, fine);
    cc(3, 1);
    cc(35, 0);
    assert_learnt("cc14 3 on channel 1", false);
    assert_int_equal(get("free/gain_db"), -27);
}

static void test_neither_a_pedal_nor_a_button_throws_a_learnt_level(void **state)
{
    (void)state;
    learn("free/gain_db");
    for (int pedal = 65; pedal <= 69; pedal++)
        cc(pedal, 127);
    cc(80, 127);
    assert_learnt("cc 80 on channel 1", false);
    for (int level_db = -27; level_db <= 0; level_db += 27) { // between its ends, and at one
        set(osc.graph, "free/gain_db", level_db, WJ_AT_ONCE);
        for (int i = 0; i < 4; i++) {
            cc(80, i % 2 * 127);
            assert_int_equal(get("free/gain_db"), level_db);
        }
    }
}

static void test_learning_tells_the_kinds_of_button_apart(void **state)
{
    (void)state;
    for (int springs_back = 0; springs_back < 2; springs_back++) {
        learn("free/mute");
        cc(48, 127);
        wait_ms(springs_back ? 200 : 2000);
        cc(48, 0);
        assert_learnt("cc 48 on channel 1", springs_back);
        assert_int_equal(get("free/mute"), 0);
        cc(48, 127);
        assert_int_equal(get("free/mute"), 1);
        cc(48, 0);
        assert_int_equal(get("free/mute"), springs_back);
    }
}

static void test_learning_gives_up_after_a_minute(void **state)
{
    (void)state;
    learn("free/gain_db");
    wait_ms(59000);
    assert_string_equal(osc.learning.to, "/free/gain_db");
    wait_ms(1000);
    cc(70, 1);
    assert_int_equal(learnt.count, 0);
}

static bool reaches_nodes(int status, int number, int value)
{
    wj_midi_claim(&osc, &rig.live.midi.filter);
    return wj_midi_filter_passes(&rig.live.midi.filter,
                                 (wj_midi_event){0, 3, {(uint8_t)status, (uint8_t)number, (uint8_t)value}});
}

static void test_a_control_is_used_up_from_the_learn_until_it_is_forgotten(void **state)
{
    (void)state;
    assert_false(reaches_nodes(WJ_CONTROLLER + 5, 1, 9) || reaches_nodes(WJ_CONTROLLER, 33, 9));
    assert_true(reaches_nodes(WJ_CONTROLLER, 74, 9));
    learn("free/gain_db");
    assert_false(reaches_nodes(WJ_CONTROLLER, 74, 9));
    cc(74, 9);
    assert_false(reaches_nodes(WJ_CONTROLLER, 74, 9));
    assert_true(reaches_nodes(WJ_CONTROLLER + 1, 74, 9) && reaches_nodes(WJ_CONTROLLER, 75, 9));
    wj_learnt_remove(&learnt, learnt.controls);
    assert_true(reaches_nodes(WJ_CONTROLLER, 74, 9));
}

static void test_what_went_down_before_it_was_learnt_comes_up(void **state)
{
    (void)state;
    assert_true(reaches_nodes(WJ_NOTE_ON, 60, 99) && reaches_nodes(WJ_CONTROLLER, 66, 127));
    learn("free/mute");
    take(WJ_NOTE_ON, 60, 99);
    learn("free/reset");
    cc(66, 127);
    assert_true(reaches_nodes(WJ_NOTE_OFF, 60, 0));
    assert_true(reaches_nodes(WJ_CONTROLLER, 66, 70) && reaches_nodes(WJ_CONTROLLER, 66, 0));
    assert_false(reaches_nodes(WJ_NOTE_ON, 60, 99) || reaches_nodes(WJ_NOTE_OFF, 60, 0));
    assert_false(reaches_nodes(WJ_CONTROLLER, 66, 127) || reaches_nodes(WJ_CONTROLLER, 66, 0));
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(test_pairs_with_the_coarse_half_first),
        CASE(test_pairs_that_leave_halves_out),
        CASE(test_pairs_with_the_fine_half_first),
        CASE(test_pairs_that_are_joined_in_the_middle),
        CASE(test_a_coarse_half_alone_reaches_both_ends),
        CASE(test_a_fine_half_alone_has_no_position),
        CASE(test_a_fader_picks_up_and_lets_go),
        CASE(test_without_pickup_only_a_large_rise_of_a_gain_glides),
        CASE(test_the_moves_of_one_turn_are_one_change),
        CASE(test_a_pedal_is_pressed_once_and_a_button_needs_no_release),
        CASE(test_learning_tells_the_kinds_of_fader_apart),
        CASE(test_neither_a_pedal_nor_a_button_throws_a_learnt_level),
        CASE(test_learning_tells_the_kinds_of_button_apart),
        CASE(test_learning_gives_up_after_a_minute),
        CASE(test_a_control_is_used_up_from_the_learn_until_it_is_forgotten),
        CASE(test_what_went_down_before_it_was_learnt_comes_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
