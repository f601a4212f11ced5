// Packets of a known stream, in every kind of disorder. The clock is the test's.
#include "unit.h"

#include "base/clock.h"
#include "net/sequencer.h"

#include <string.h>

enum { PAYLOAD = 12, FRAME = 20, MOST_FRAMES = 4096 };

static struct {
    wj_sequencer sequencer;
    wj_assembler assembler;
    char frames[MOST_FRAMES][FRAME];
    int64_t indices[MOST_FRAMES];
    size_t count;
    bool is_full;
    unsigned take; // gives a stream other bytes
    int64_t now_ns;
} rig;

static char *claim(void *context)
{
    (void)context;
    assert_true(rig.count < MOST_FRAMES);
    return rig.is_full ? NULL : memset(rig.frames[rig.count], 0x55, FRAME);
}

static void commit(void *context, int64_t index)
{
    (void)context;
    rig.indices[rig.count++] = index;
}

static void begin(wj_header header)
{
    memset(&rig, 0, sizeof rig);
    rig.assembler = (wj_assembler){FRAME, 0, NULL, claim, commit};
    rig.sequencer.header = header;
    rig.sequencer.assembler = &rig.assembler;
    rig.now_ns = 1;
}

// Never 0.
static char byte_at(uint64_t offset)
{
    return (char)((offset * 7 + rig.take) % 251 + 1);
}

// Counts from 0.
static void send_part(uint64_t packet, size_t bytes)
{
    char data[10 + PAYLOAD];
    const uint64_t number = packet + 1, offset = packet * PAYLOAD;
    const size_t head = rig.sequencer.header == WJ_HEADER_DCA1000 ? 10 : 8;
    memcpy(data, &number, 8);
    if (rig.sequencer.header == WJ_HEADER_DCA1000)
        memcpy(data + 4, &offset, 6);
    for (size_t i = 0; i < bytes; i++)
        data[head + i] = byte_at(offset + i);
    wj_sequencer_put(&rig.sequencer, data, head + bytes, rig.now_ns);
}

static void send_run(uint64_t first, uint64_t end)
{
    for (uint64_t packet = first; packet < end; packet++)
        send_part(packet, PAYLOAD);
}

static void wait_a_second(void)
{
    wj_sequencer_tick(&rig.sequencer, rig.now_ns += WJ_NS_PER_S);
}

// The frames from place `from` on are the stream's `first` to `end`, but for the packets from `gap` to
// `gap_end`.
static void expect(size_t from, uint64_t first, uint64_t end, uint64_t gap, uint64_t gap_end)
{
    for (uint64_t index = first; index < end; index++) {
        if (index * FRAME >= gap * PAYLOAD && (index + 1) * FRAME <= gap_end * PAYLOAD)
            continue;
        assert_int_equal(rig.indices[from], index);
        for (uint64_t i = 0, at = index * FRAME; i < FRAME; i++, at++)
            assert_int_equal(rig.frames[from][i],
                             at / PAYLOAD >= gap && at / PAYLOAD < gap_end ? 0 : byte_at(at));
        from++;
    }
    assert_int_equal(rig.count, from);
}

static void expect_counts(wj_packet_counts counts)
{
    wj_sequencer_flush(&rig.sequencer);
    assert_memory_equal(&rig.sequencer.counts, &counts, sizeof counts);
}

static void swapped_and_doubled_packets_change_nothing(void **header)
{
    begin(*(wj_header *)*header);
    for (uint64_t block = 0; block < 1000; block += 100)
        for (uint64_t i = 0; i < 200; i++) // backwards, and each twice
            send_part(block + 99 - i / 2, PAYLOAD);
    expect(0, 0, 600, 0, 0);
    expect_counts((wj_packet_counts){1000, .late = 1000});
}

static void a_gap_of_any_length_is_zeros_and_what_comes_after_it_closed_is_late(void **header)
{
    static const uint64_t gaps[][2] = {{0, 1}, {7, 8}, {3, 30}, {11, 1500}, {1990, 1999}};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        const uint64_t gap = gaps[i][0], end = gaps[i][1];
        begin(*(wj_header *)*header);
        send_run(0, gap);
        send_run(end, 2000);
        wait_a_second();
        send_part(gap, PAYLOAD);
        wait_a_second();
        send_run(2000, 2005);
        expect(0, 0, 1203, gap, end);
        expect_counts((wj_packet_counts){2005 - (end - gap), end - gap, 1});
    }
}

static void a_stream_that_is_joined_starts_with_a_whole_frame_under_its_own_index(void **header)
{
    begin(*(wj_header *)*header);
    send_run(5000000001, 5000000100); // the card's count of packets has wrapped
    expect(0, 3000000001, 3000000060, 0, 0);
    expect_counts((wj_packet_counts){99});
}

static void a_sender_that_starts_again_is_followed(void **header)
{
    static const uint64_t cases[][3] = {{6, 100, 0},   {31, 100, 0}, {1001, 100, 0},
                                        {1001, 10, 0}, {1001, 5, 1}, {3, 50, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        begin(*(wj_header *)*header);
        send_run(0, cases[i][0]);
        const size_t before = rig.count;
        rig.take = (unsigned)cases[i][2];
        send_run(0, cases[i][1]);
        wait_a_second();
        expect(before, 0, cases[i][1] * PAYLOAD / FRAME, 0, 0);
        expect_counts((wj_packet_counts){cases[i][0] + cases[i][1], .restarts = 1});
    }
}

static void copies_and_wild_packets_do_not_move_the_stream(void **header)
{
    begin(*(wj_header *)*header);
    send_part(UINT64_C(1) << 40, PAYLOAD);
    send_run(0, 300);
    send_run(0, 20);
    send_run(300, 400);
    send_run(100, 300);
    send_part(900, PAYLOAD);
    wait_a_second();
    wj_sequencer_put(&rig.sequencer, "short", 5, rig.now_ns);
    send_run(400, 1000);
    expect(0, 0, 600, 0, 0);
    expect_counts((wj_packet_counts){1000, .late = 220, .malformed = 3});
}

static void a_leap_does_not_leave_an_endless_gap(void **header)
{
    begin(*(wj_header *)*header);
    send_run(0, 10);
    send_run(5000000000, 5000000010);
    assert_int_equal(rig.count, 12);
    assert_int_equal(rig.indices[11], 11);
    assert_int_equal(rig.frames[6][0], byte_at(UINT64_C(5000000000) * PAYLOAD));
}

static void only_the_last_packet_of_one_size_may_be_short(void **unused)
{
    (void)unused;
    begin(WJ_HEADER_SEQUENCE);
    send_run(0, 3);
    send_part(3, 5);
    send_run(3, 6);
    send_part(6, 8);
    expect(0, 0, 4, 0, 0);
    expect_counts((wj_packet_counts){7, .malformed = 1});
}

static void frames_without_room_are_dropped_whole_and_count_toward_the_end(void **unused)
{
    (void)unused;
    begin(WJ_HEADER_DCA1000);
    rig.assembler.most_frames = 10;
    rig.is_full = true;
    send_run(0, 4);
    rig.is_full = false;
    send_run(4, 100);
    expect(0, 3, 10, 0, 0);
    assert_int_equal(rig.assembler.dropped, 3);
}

// Of the 100 packets that make the frames, so many come, with a pause in their middle.
static void only_a_short_end_is_given_up_and_only_after_an_unusual_silence(void **header)
{
    static const int cases[][3] = {
        {99, 0, 2}, {93, 0, 2}, {99, 10, 42}, {80, 0, 1000}}; // packets, pause, wait
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        begin(*(wj_header *)*header);
        rig.assembler.most_frames = 60;
        rig.sequencer.can_lose_end = true;
        send_run(0, 50);
        rig.now_ns += cases[i][1] * WJ_NS_PER_S;
        send_run(50, cases[i][0]);
        int seconds = 0;
        for (; seconds < 1000 && !wj_assembler_is_done(&rig.assembler); seconds++)
            wait_a_second();
        assert_int_equal(seconds, cases[i][2]);
        expect(0, 0, 60, cases[i][0], 100);
        expect_counts((wj_packet_counts){cases[i][0], seconds < 1000 ? 100 - cases[i][0] : 0});
    }
}

int main(void)
{
    static wj_header headers[] = {WJ_HEADER_SEQUENCE, WJ_HEADER_DCA1000};
#define WITH_BOTH(test)                                                                                      \
    cmocka_unit_test_prestate(test, &headers[0]), cmocka_unit_test_prestate(test, &headers[1])
    const struct CMUnitTest tests[] = {
        WITH_BOTH(swapped_and_doubled_packets_change_nothing),
        WITH_BOTH(a_gap_of_any_length_is_zeros_and_what_comes_after_it_closed_is_late),
        WITH_BOTH(a_stream_that_is_joined_starts_with_a_whole_frame_under_its_own_index),
        WITH_BOTH(a_sender_that_starts_again_is_followed),
        WITH_BOTH(copies_and_wild_packets_do_not_move_the_stream),
        WITH_BOTH(a_leap_does_not_leave_an_endless_gap),
        WITH_BOTH(only_a_short_end_is_given_up_and_only_after_an_unusual_silence),
        cmocka_unit_test(only_the_last_packet_of_one_size_may_be_short),
        cmocka_unit_test(frames_without_room_are_dropped_whole_and_count_toward_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
