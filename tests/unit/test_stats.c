#include "engine/stats.h"
#include "unit.h"

static void percentiles_are_never_low_and_within_one_percent(void **state)
{
    (void)state;
    static wj_stats stats;
    assert_true(wj_percentile_us(&stats.callback, 0.5) == 0);
    for (int64_t us = 1; us <= 10000; us++)
        wj_stats_count_period(&stats, us * 1000, 0, us > 9990);

    static const double fractions[] = {0.01, 0.5, 0.99, 0.999, 1};
    for (size_t i = 0; i < sizeof fractions / sizeof *fractions; i++) {
        const double ratio = wj_percentile_us(&stats.callback, fractions[i]) / (fractions[i] * 10000);
        assert_true(ratio >= 1 && ratio < 1.01);
    }
    assert_int_equal(stats.late, 10);
}

static void extreme_times_stay_in_the_table(void **state)
{
    (void)state;
    static wj_stats stats;
    wj_stats_count_period(&stats, 0, 0, false);
    wj_stats_count_period(&stats, INT64_C(3600000000000), 0, true);
    assert_true(wj_percentile_us(&stats.callback, 0.5) < 1.01);
    assert_true(wj_percentile_us(&stats.callback, 1) == 3.6e9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_never_low_and_within_one_percent),
        cmocka_unit_test(extreme_times_stay_in_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
