#include "dsp/partition.h"
#include "unit.h"

static void check_plan(wj_partition_job job)
{
    const wj_partition_plan plan = wj_partition(job);
    assert_in_range(plan.count, 1, WJ_MAX_LEVELS);
    uint32_t covered = 0;
    for (const wj_level *level = plan.levels; level < plan.levels + plan.count; level++) {
        assert_int_equal(level->first_tap, covered);
        assert_int_equal(level->first_tap, level == plan.levels ? 0 : 2 * level->block - job.period);
        assert_in_range(level->end_tap - covered, (level->partitions - 1) * level->block + 1,
                        level->partitions * level->block);
        assert_int_equal(level->block, level->periods * job.period);
        assert_int_equal(__builtin_popcount(level->fft_size), 1);
        assert_in_range(level->fft_size, 2 * level->block, WJ_MAX_SIGNAL_FFT);
        covered = level->end_tap;
    }
    assert_int_equal(covered, job.taps);
}

static void every_tap_is_covered_once_and_in_time(void **state)
{
    (void)state;
    for (uint32_t period = 16; period <= 8192; period += 1 + period / 16) {
        const uint32_t lengths[] = {1, period, period + 1, 3 * period, 7 * period + 1, 96000, 1 << 28};
        for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
            check_plan((wj_partition_job){period, lengths[i], 2, 4, false});
            check_plan((wj_partition_job){period, lengths[i], 4096, 128, true});
        }
    }
}

static void a_long_matrix_reads_few_partitions_a_period(void **state)
{
    (void)state;
    const wj_partition_plan plan = wj_partition((wj_partition_job){64, 96000, 65536, 512, true});
    uint32_t partitions = 0;
    for (uint32_t i = 0; i < plan.count; i++)
        partitions += plan.levels[i].partitions;
    assert_in_range(partitions, 20, 45); // a uniform cut would need 1,500
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tap_is_covered_once_and_in_time),
        cmocka_unit_test(a_long_matrix_reads_few_partitions_a_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
