#include "base/clock.h"
#include "base/pool.h"
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 3 };

// Tasks that end only when all have begun, and so need a thread each. Then they stay while `is_held`.
typedef struct meeting {
    wj_queue queue;
    atomic_bool is_held;
    atomic_uint arrived;
    int policies[THREADS], priorities[THREADS]; // by thread
} meeting;

static void await_all(const meeting *self)
{
    while (self->arrived < THREADS)
        wj_sleep_us(100);
}

static void attend(const void *context, size_t index, uint32_t thread)
{
    (void)index;
    meeting *self = (meeting *)context;
    struct sched_param own;
    self->policies[thread] = sched_getscheduler(0);
    self->priorities[thread] = sched_getparam(0, &own) == 0 ? own.sched_priority : -1;
    self->arrived++;
    await_all(self);
    while (self->is_held)
        wj_sleep_us(100);
}

static void *meet(void *argument)
{
    meeting *self = argument;
    wj_share_out(self->queue, THREADS, THREADS, attend, self);
    return NULL;
}

static void a_signal_job_gets_its_threads_while_less_urgent_jobs_are_stuck(void **state)
{
    (void)state;
    meeting stuck[] = {{WJ_QUEUE_FRAMES, true}, {WJ_QUEUE_SIGNAL + 1, true}};
    pthread_t callers[2];
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(pthread_create(&callers[i], NULL, meet, &stuck[i]), 0);
        await_all(&stuck[i]);
    }
    meet(&(meeting){WJ_QUEUE_SIGNAL});
    for (size_t i = 0; i < 2; i++) {
        stuck[i].is_held = false;
        assert_int_equal(pthread_join(callers[i], NULL), 0);
    }
}

static void the_threads_follow_the_callers_priority(void **state)
{
    (void)state;
    const int turns[][2] = {{SCHED_BATCH, 0}, {SCHED_FIFO, 7}, {SCHED_FIFO, 3}, {SCHED_OTHER, 0}};
    for (size_t turn = 0; turn < sizeof turns / sizeof *turns; turn++) {
        if (sched_setscheduler(0, turns[turn][0], &(struct sched_param){turns[turn][1]}) != 0) {
            assert_int_equal(turns[turn][0], SCHED_FIFO); // which not every user may have
            continue;
        }
        meeting all = {WJ_QUEUE_SIGNAL};
        meet(&all);
        for (size_t thread = 0; thread < THREADS; thread++) {
            assert_int_equal(all.policies[thread], turns[turn][0]);
            assert_int_equal(all.priorities[thread], turns[turn][1]);
        }
    }
}

enum { TASKS = 50, ROUNDS = 500 };

typedef struct tally {
    unsigned runs[TASKS];
    unsigned by_thread[2];
} tally;

static void count(const void *context, size_t index, uint32_t thread)
{
    tally *self = (tally *)context;
    self->runs[index]++;
    self->by_thread[thread]++;
}

static void *count_often(void *argument)
{
    for (int round = 0; round < ROUNDS; round++)
        wj_share_out(WJ_QUEUE_FRAMES, 2, TASKS, count, argument);
    return NULL;
}

static void callers_that_share_a_queue_have_each_task_run_once(void **state)
{
    (void)state;
    tally tallies[4] = {0};
    pthread_t callers[4];
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, count_often, &tallies[i]), 0);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(pthread_join(callers[i], NULL), 0);
        assert_int_equal(tallies[i].by_thread[0] + tallies[i].by_thread[1], TASKS * ROUNDS);
        for (size_t task = 0; task < TASKS; task++)
            assert_int_equal(tallies[i].runs[task], ROUNDS);
    }
}

static int start(void **state)
{
    (void)state;
    wj_error error = {0};
    for (wj_queue queue = WJ_QUEUE_FRAMES; queue <= WJ_QUEUE_SIGNAL + 1; queue++)
        assert_ok(wj_pool_prepare(queue, THREADS, &error));
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_job_gets_its_threads_while_less_urgent_jobs_are_stuck),
        cmocka_unit_test(the_threads_follow_the_callers_priority),
        cmocka_unit_test(callers_that_share_a_queue_have_each_task_run_once),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
