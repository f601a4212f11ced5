// The command queue by itself, and the number that is built on it.
#include "base/clock.h"
#include "engine/timed_number.h"
#include "unit.h"

#include <pthread.h>
#include <string.h>

enum { CAPACITY = 1024, BATCHES = 20000 };

_Alignas(WJ_COMMAND_ALIGNMENT) static char memory[CAPACITY];
static wj_command_queue queue;

static void empty_queue(void)
{
    queue = (wj_command_queue){memory, CAPACITY};
}

// Its data is the low byte of its serial, over and over.
static bool add(uint64_t serial, int64_t due_ns, size_t bytes)
{
    char data[CAPACITY];
    memset(data, (char)serial, bytes);
    return wj_command_queue_add(&queue, &(wj_command){.due_ns = due_ns, .serial = serial, .bytes = bytes},
                                data);
}

// Takes what is due, and returns the serials as the digits of one number.
static uint64_t take(int64_t begin_ns)
{
    uint64_t digits = 0;
    wj_command_pass pass = wj_command_pass_start(&queue, begin_ns);
    for (wj_command *command = NULL; (command = wj_command_pass_next(&pass)); command->is_taken = true)
        digits = digits * 10 + command->serial;
    return digits;
}

static void only_what_is_committed_is_seen(void **state)
{
    (void)state;
    empty_queue();
    assert_true(add(1, WJ_AT_ONCE, 4) && add(2, WJ_AT_ONCE, 0));
    assert_int_equal(take(0), 0);
    wj_command_queue_commit(&queue);
    assert_true(add(3, WJ_AT_ONCE, 4));
    wj_command_queue_roll_back(&queue);
    assert_true(add(4, WJ_AT_ONCE, 4));
    wj_command_queue_commit(&queue);
    assert_int_equal(take(0), 124);
    assert_int_equal(take(0), 0);
}

static void a_command_for_later_holds_up_no_other(void **state)
{
    (void)state;
    empty_queue();
    assert_true(add(1, 300, 8) && add(2, 101, 8) && add(3, WJ_AT_ONCE, 8) && add(4, 200, 8));
    wj_command_queue_commit(&queue);
    assert_int_equal(take(100), 3);
    wj_command_queue_release(&queue);
    assert_int_equal(take(200), 24);
    wj_command_queue_release(&queue);
    assert_int_equal(take(299), 0);
    assert_int_equal(take(300), 1);
}

static void room_comes_back_only_when_it_is_released(void **state)
{
    (void)state;
    empty_queue();
    assert_true(add(1, WJ_AT_ONCE, CAPACITY - sizeof(wj_command)));
    wj_command_queue_commit(&queue);
    assert_int_equal(take(0), 1);
    assert_false(add(2, WJ_AT_ONCE, 0));
    wj_command_queue_release(&queue);
    assert_true(add(2, WJ_AT_ONCE, 0));
}

// Both threads sleep while they wait. On a busy machine, a yield would cost a whole time slice.
static void *send_pairs(void *argument)
{
    (void)argument;
    for (uint64_t n = 0; n < BATCHES; n++) {
        while (!add(2 * n, WJ_AT_ONCE, n % 131) || !add(2 * n + 1, WJ_AT_ONCE, n % 67)) {
            wj_command_queue_roll_back(&queue);
            wj_sleep_us(1);
        }
        wj_command_queue_commit(&queue);
    }
    return NULL;
}

static void batches_cross_between_threads_whole_and_in_order(void **state)
{
    (void)state;
    empty_queue();
    pthread_t sender;
    assert_int_equal(pthread_create(&sender, NULL, send_pairs, NULL), 0);
    for (uint64_t next = 0; next < 2 * (uint64_t)BATCHES; wj_sleep_us(1)) {
        wj_command_pass pass = wj_command_pass_start(&queue, 0);
        for (wj_command *command = NULL; (command = wj_command_pass_next(&pass));
             command->is_taken = true, next++) {
            assert_int_equal(command->serial, next);
            for (size_t i = 0; i < command->bytes; i++)
                assert_int_equal(command->data[i], (char)next);
        }
        assert_int_equal(next % 2, 0);
        wj_command_queue_release(&queue);
    }
    assert_int_equal(pthread_join(sender, NULL), 0);
}

static void a_number_follows_the_times_and_not_the_order_of_setting(void **state)
{
    (void)state;
    static wj_timed_number number;
    const int64_t soon_ns = wj_now_ns() + 3600 * WJ_NS_PER_S;
    wj_timed_number_init(&number);
    wj_timed_number_set(&number, 3, soon_ns + 20);
    wj_timed_number_set(&number, 2, soon_ns + 10);
    wj_timed_number_set(&number, 1, WJ_AT_ONCE);
    assert_true(number.latest == 3);
    assert_true(wj_timed_number_read(&number, soon_ns + 9) == 1);
    assert_true(wj_timed_number_read(&number, soon_ns + 30) == 3);
}

// As when the control thread is preempted in the last step of a ramp that a timed value ends.
static void a_number_from_before_a_timed_one_does_not_replace_it(void **state)
{
    (void)state;
    static wj_timed_number number;
    wj_timed_number_init(&number);
    wj_timed_number_set(&number, 2, 20);
    assert_true(wj_timed_number_read(&number, 21) == 2);
    wj_timed_number_set_as_of(&number, 1, 19);
    assert_true(number.latest == 2 && wj_timed_number_read(&number, 22) == 2);
    wj_timed_number_set_as_of(&number, 3, 23);
    assert_true(number.latest == 3 && wj_timed_number_read(&number, 24) == 3);
}

// As when the server is frozen: the rig must not come back unmuted.
static void what_is_set_at_once_wins_over_any_backlog_of_past_times(void **state)
{
    (void)state;
    static wj_timed_number number;
    wj_timed_number_init(&number);
    for (int64_t due_ns = 1; due_ns < 10000; due_ns++)
        wj_timed_number_set(&number, 0, due_ns);
    wj_timed_number_set(&number, 1, WJ_AT_ONCE);
    assert_true(wj_timed_number_read(&number, wj_now_ns()) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_committed_is_seen),
        cmocka_unit_test(a_command_for_later_holds_up_no_other),
        cmocka_unit_test(room_comes_back_only_when_it_is_released),
        cmocka_unit_test(batches_cross_between_threads_whole_and_in_order),
        cmocka_unit_test(a_number_follows_the_times_and_not_the_order_of_setting),
        cmocka_unit_test(a_number_from_before_a_timed_one_does_not_replace_it),
        cmocka_unit_test(what_is_set_at_once_wins_over_any_backlog_of_past_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
