#include "jack/xrun.h"
#include "unit.h"

enum { RATE_HZ = 50000, PERIOD = 100, NS_PER_FRAME = 20000 };

// A call, with the clock and the server's frame time in frames, and what was lost before it.
typedef struct call {
    int64_t clock;
    uint32_t frame_time;
    float delayed_us;
    uint64_t lost;
} call;

static void expect(const call *calls, size_t count)
{
    wj_xrun_gauge gauge = {0};
    for (const call *at = calls; at < calls + count; at++) {
        const wj_cycle cycle = {at->clock * NS_PER_FRAME, at->frame_time, PERIOD, at->delayed_us};
        assert_int_equal(wj_xrun_measure(&gauge, cycle, RATE_HZ), at->lost);
    }
}

#define EXPECT(...) expect((const call[]){__VA_ARGS__}, sizeof((const call[]){__VA_ARGS__}) / sizeof(call))

static void skipped_cycles_are_counted_across_the_wrap(void **state)
{
    (void)state;
    EXPECT({1000, UINT32_MAX - 199, 7}, {1100, UINT32_MAX - 99, 7}, {1530, 300, 7, 300}, {1600, 400, 7});
}

static void a_card_that_stood_still_is_measured_by_the_clock(void **state)
{
    (void)state;
    EXPECT({1000, 0}, {1850, 100, 30, 750}, {1950, 200, 30});
    EXPECT({1000, 0}, {1850, 800, 30, 700}); // a server that counts it itself
}

static void a_late_call_that_the_card_rode_out_loses_nothing(void **state)
{
    (void)state;
    EXPECT({1000, 0}, {1290, 100}, {1295, 200}, {1300, 300}, {1450, 400, 30});
}

static void calls_that_read_the_next_frame_time_do_not_add_up(void **state)
{
    (void)state;
    EXPECT({1000, 0}, {1205, 200, 0, 100}, {1210, 200}, {1300, 300}, {1505, 500}, {1510, 500}, {1600, 600});
}

static void the_frame_time_of_another_driver_is_no_loss(void **state)
{
    (void)state;
    EXPECT({1000, 0}, {1100, 900000}, {1200, 900100}, {1300, 50}, {1400, 150}, {1600, 350, 0, 100});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipped_cycles_are_counted_across_the_wrap),
        cmocka_unit_test(a_card_that_stood_still_is_measured_by_the_clock),
        cmocka_unit_test(a_late_call_that_the_card_rode_out_loses_nothing),
        cmocka_unit_test(calls_that_read_the_next_frame_time_do_not_add_up),
        cmocka_unit_test(the_frame_time_of_another_driver_is_no_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
